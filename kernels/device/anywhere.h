#pragma once

// Marks a function that both a GPU and the host run.
#ifdef __CUDACC__
#define HINDSIGHT_ANYWHERE __host__ __device__
#else
#define HINDSIGHT_ANYWHERE
#endif
