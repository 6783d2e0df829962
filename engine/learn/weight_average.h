#pragma once

#include <cstdint>
#include <vector>

#include <torch/nn/module.h>

namespace hindsight {

/// The mean of a model's parameters over one epoch's steps, most of it from their last tenth
/// (polynomial-decay averaging; Shamir and Zhang, 2013). It cancels the noise of small batches as a
/// low learning rate would, without slowing the training down.
class WeightAverage {
 public:
  /// Starts as the parameters are now.
  explicit WeightAverage(const torch::nn::Module& model);

  void begin_epoch() { steps_ = 0; }
  void add_step();

  /// In the order of the model's parameters.
  const std::vector<torch::Tensor>& means() const { return means_; }

  /// The model has the means while this lives. It does nothing for a null average.
  class Applied {
   public:
    explicit Applied(WeightAverage* average);
    Applied(const Applied&) = delete;
    Applied& operator=(const Applied&) = delete;
    ~Applied();

   private:
    WeightAverage* average_;
    std::vector<torch::Tensor> trained_;
  };

 private:
  std::vector<torch::Tensor> live_;
  std::vector<torch::Tensor> means_;
  int64_t steps_ = 0;
};

}  // namespace hindsight
