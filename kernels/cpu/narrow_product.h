#pragma once

// Products whose factors are rounded to bfloat16, and whose sums are float32. The arithmetic is
// oneDNN's, as LibTorch ships it, with AVX-512 BF16 or AMX.

#include <hindsight/kernels/cpu/simd.h>

namespace hindsight::cpu {

/// Whether this processor and this LibTorch can run them.
bool has_narrow_products();

/// As pack_matrix and multiply. What one of these packs, only the other of these can read.
void pack_narrow(ConstMatrix b, AlignedFloats& out);
void multiply_narrow(const Product& product);

}  // namespace hindsight::cpu
