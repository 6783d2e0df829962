#pragma once

namespace hindsight {

/// While one of these lives, LibTorch takes large CPU tensors from an arena that keeps their pages.
/// Without it every such tensor is mapped, zeroed and unmapped by the kernel, which can double the
/// time of an operation. A ScalableGNN holds one, so models need do nothing.
///
/// LibTorch has one allocator per process, so this affects other code in it too. The previous
/// allocator returns with the last instance's end; tensors may outlive it.
class TensorCache {
 public:
  TensorCache();
  TensorCache(const TensorCache& /*other*/) : TensorCache() {}
  TensorCache& operator=(const TensorCache&) = default;
  ~TensorCache();
};

}  // namespace hindsight
