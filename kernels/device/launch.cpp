#include <bit>

#include <hindsight/core/error.h>
#include <hindsight/core/parallel.h>
#include <hindsight/kernels/device/gpu.h>
#include <hindsight/kernels/device/launch.h>

namespace hindsight::device {
namespace {

std::function<void(const Element&, int64_t)>& launch_watcher() {
  static std::function<void(const Element&, int64_t)> watcher;
  return watcher;
}

template <typename Kernel>
void run_on_host(const Kernel& kernel, int64_t count) {
  parallel_for(count, 1 << 12, [&](int64_t begin, int64_t end) {
    for (int64_t i = begin; i < end; ++i) kernel(i);
  });
}

template <Teamed Kernel>
void run_on_host(const Kernel& kernel, int64_t teams) {
  parallel_for(teams, 16, [&](int64_t begin, int64_t end) {
    typename Kernel::Shared shared;
    for (int64_t team = begin; team < end; ++team) {
      for (int member = 0; member < kTeamSize; ++member) kernel.gather(team, member, shared);
      for (int member = 0; member < kTeamSize; ++member) kernel.combine(team, member, shared);
    }
  });
}

}  // namespace

bool applies(std::string_view operation, at::TensorList tensors) {
  const at::Device first = tensors.front().device();
  for (const at::Tensor& tensor : tensors) {
    if (!tensor.defined() || tensor.device() == first) continue;
    throw InputError("{}: one tensor is on {} and another on {}; move them to one device",
                     operation, first.str(), tensor.device().str());
  }
  return !first.is_cpu();
}

void launch(const Element& element, int64_t count, at::Device where) {
  if (count == 0) return;
  if (where.is_cuda()) {
    launch_on_gpu(element, count, where);
    return;
  }
  if (!where.is_cpu() && launch_watcher()) launch_watcher()(element, count);
  std::visit([count](const auto& kernel) { run_on_host(kernel, count); }, element);
}

void watch_launches(std::function<void(const Element&, int64_t)> watcher) {
  launch_watcher() = std::move(watcher);
}

TeamShape column_teams(const at::Tensor& like, int lane_columns) {
  // Enough to fill a large GPU, and few enough that joining their sums takes no time.
  constexpr int64_t kMostTeams = 768;
  constexpr int64_t kWarp = 32;
  const int64_t width = like.size(-1);
  TeamShape shape{.rows = width > 0 ? like.numel() / width : 0, .lanes = width / lane_columns};
  shape.side_by_side =
      static_cast<int>(std::bit_ceil(static_cast<uint32_t>(std::min(shape.lanes, kWarp))));
  shape.chunks = 1;
  const int64_t bands = rounded_up(shape.rows, shape.band()) / shape.band();
  shape.chunks = static_cast<int>(
      std::max<int64_t>(std::min(bands, kMostTeams / std::max<int64_t>(shape.teams(), 1)), 1));
  return shape;
}

}  // namespace hindsight::device
