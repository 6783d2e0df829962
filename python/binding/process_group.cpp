#include <array>
#include <utility>
#include <vector>

#include <torch/csrc/distributed/c10d/GroupRegistry.hpp>

#include <hindsight/python/binding/process_group.h>

namespace hindsight::python {
namespace {

at::Tensor tensor_over(std::span<const std::byte> bytes, at::ScalarType type = at::kByte) {
  const auto count = static_cast<int64_t>(bytes.size() / at::elementSize(type));
  if (count == 0) return at::empty({0}, type);
  // NOLINTNEXTLINE(*-const-cast): LibTorch has no read-only tensors; what is sent is not written
  return at::from_blob(const_cast<std::byte*>(bytes.data()), {count}, type);
}

// Later releases of PyTorch have renamed it.
template <typename Group, typename... Arguments>
c10::intrusive_ptr<c10d::Work> exchange(Group& group, Arguments&... arguments) {
  if constexpr (requires { group.all_to_all_single(arguments...); }) {
    return group.all_to_all_single(arguments...);
  } else {
    return group.alltoall_base(arguments...);
  }
}

class GroupCollectives final : public Collectives {
 public:
  GroupCollectives(const std::string& name, const std::string& device)
      : group_(c10d::resolve_process_group(name)), device_(device) {}

  int rank() const override { return group_->getRank(); }
  int size() const override { return group_->getSize(); }

  Wait all_reduce(std::span<std::byte> values, Number type, Reduction reduction) override {
    constexpr std::array kTypes{at::kFloat, at::kDouble, at::kInt, at::kLong};
    return sum_or_max(tensor_over(values, kTypes.at(static_cast<size_t>(type))), reduction);
  }

  Wait all_to_all(std::span<const std::byte> sent, std::span<const int64_t> sent_bytes,
                  std::span<std::byte> received, std::span<const int64_t> received_bytes) override {
    const at::Tensor host = tensor_over(received);
    at::Tensor from = tensor_over(sent).to(device_);
    at::Tensor to = device_.is_cpu() ? host : at::empty_like(host, device_);
    std::vector from_sizes(sent_bytes.begin(), sent_bytes.end());
    std::vector to_sizes(received_bytes.begin(), received_bytes.end());
    return result_of(exchange(*group_, to, from, to_sizes, from_sizes), to, host);
  }

  Wait broadcast(std::span<std::byte> bytes, int root) override {
    const at::Tensor host = tensor_over(bytes);
    std::vector staged{host.to(device_)};
    return result_of(group_->broadcast(staged, {.rootRank = root}), staged.front(), host);
  }

  // The group's own would have to guess the device.
  Wait barrier() override { return sum_or_max(at::zeros({1}, at::kInt), Reduction::kSum); }

 private:
  Wait sum_or_max(const at::Tensor& host, Reduction reduction) {
    std::vector staged{host.to(device_)};
    c10d::AllreduceOptions options;
    options.reduceOp = reduction == Reduction::kSum ? c10d::ReduceOp::SUM : c10d::ReduceOp::MAX;
    return result_of(group_->allreduce(staged, options), staged.front(), host);
  }

  static Wait result_of(c10::intrusive_ptr<c10d::Work> work, at::Tensor staged, at::Tensor host) {
    return [work = std::move(work), staged = std::move(staged), host = std::move(host)] {
      if (work) work->wait();
      if (!staged.is_same(host)) host.copy_(staged);
    };
  }

  c10::intrusive_ptr<c10d::ProcessGroup> group_;
  at::Device device_;
};

}  // namespace

std::shared_ptr<Collectives> process_group(const std::string& name, const std::string& device) {
  return std::make_shared<GroupCollectives>(name, device);
}

}  // namespace hindsight::python
