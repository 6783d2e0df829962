#pragma once

// Makes the stand-in a device that LibTorch knows, "standin:0". As on a GPU, operations refuse a
// mix of its tensors and the CPU's, backward passes run on a thread of their own, and bf16 autocast
// applies. The CPU does the arithmetic.

#include <cstdint>

namespace hindsight::test {

/// From then on this process cannot train on a real GPU: LibTorch allows one kind of accelerator.
void enable_stand_in_tensors();

/// How often the host has read a tensor of the stand-in. On a GPU, each time would stall it.
int64_t stand_in_read_backs();
/// Likewise, the arrays that LibTorch has copied to it.
int64_t stand_in_blocking_uploads();
/// LibTorch's operations, our kernels and the replays of recordings: what a GPU would launch.
int64_t stand_in_launches();
int64_t stand_in_replays();

/// Makes the last bits of its results differ from call to call, or stops that.
void set_stand_in_jitter(bool jitters);

}  // namespace hindsight::test
