#pragma once

#include <array>
#include <functional>
#include <memory>
#include <vector>

#include <torch/nn/module.h>

#include <hindsight/runtime/rank_group.h>

namespace hindsight {

/// Gives every rank's model the first one's parameters and buffers. Throws InputError if their
/// names or shapes differ.
void copy_from_first_rank(const torch::nn::Module& model, const Ranks& ranks);

/// Keeps the ranks' copies of a model the same, step by step. Every rank makes the same calls. For
/// one rank alone, they copy nothing and never wait for a device.
class Replicas {
 public:
  Replicas(const torch::nn::Module& model, Ranks ranks);
  Replicas(const Replicas&) = delete;
  Replicas& operator=(const Replicas&) = delete;
  ~Replicas();

  /// Before the forward pass, with this rank's count of training nodes. `weight` gives their weight
  /// in the loss's mean.
  void begin_step(int64_t labelled, const std::function<double()>& weight);
  /// The count on all ranks, and this one's share of the weight.
  int64_t all_labeled();
  double loss_share() { return share(kWeight); }

  /// Runs `differentiate` on this rank's share of `loss`, which may be undefined, and leaves each
  /// parameter the sum of all ranks' gradients. They travel in buckets, each as soon as it is
  /// complete. What the step did to buffers, such as running statistics, is averaged by the counts.
  void backward(const torch::Tensor& loss,
                const std::function<void(const torch::Tensor&)>& differentiate);
  /// Instead, for a step that changes nothing.
  void restore_buffers() const;

 private:
  enum Measure : uint8_t { kCount, kWeight };
  using Measures = std::array<double, 2>;
  struct Weight {
    torch::Tensor tensor;
    int64_t first = 0;  // In `flat_`.
    size_t bucket = 0;
    unsigned hook = 0;
  };
  struct Buffer {
    torch::Tensor tensor;
    int64_t first = 0;
    torch::Tensor agreed;  // Its value after the last step.
  };
  struct Bucket {
    int64_t end = 0;
    int64_t weights = 0;
    int64_t missing = 0;
  };

  double share(Measure measure);
  torch::Tensor part(int64_t first, const torch::Tensor& like) const;
  void take(size_t index, const torch::Tensor& gradient);
  void send_next_bucket();
  void add_buffer_changes();
  void apply_sums();

  Ranks ranks_;
  std::vector<Weight> weights_;
  std::vector<Buffer> buffers_;
  std::vector<Bucket> buckets_;
  // On the host: gradients, changes of buffers, and for each weight whether it had a gradient.
  torch::Tensor flat_;
  std::span<float> used_;

  Measures own_{};
  std::shared_ptr<Measures> all_ = std::make_shared<Measures>();
  std::unique_ptr<InFlight> counting_;
  bool listening_ = false;
  std::vector<std::unique_ptr<InFlight>> sent_;
};

}  // namespace hindsight
