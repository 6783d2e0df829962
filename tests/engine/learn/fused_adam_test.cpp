#include <hindsight/engine/learn/optimizer.h>
#include <hindsight/tests/engine/problems.h>
#include <hindsight/tests/support/stand_in_tensors.h>

namespace hindsight::test {
namespace {

using Fusing = DeviceTest;
HINDSIGHT_TEST_ON_EVERY_DEVICE(Fusing);

using FusedLaunches = DeviceTest;
HINDSIGHT_TEST_ON(FusedLaunches, "stand_in");

// Twenty steps on three weights in two groups. One weight has no gradient in every third step.
template <typename Kind>
std::vector<torch::Tensor> weights_after_steps(c10::Device device, bool transposed) {
  torch::manual_seed(0);
  std::vector weights{torch::randn({33, 7}), torch::randn({5}), torch::randn({})};
  for (torch::Tensor& weight : weights) weight = weight.to(device);
  if (transposed) weights[0] = weights[0].t();
  for (torch::Tensor& weight : weights) weight.requires_grad_();
  const auto settings = torch::optim::AdamOptions(0.01);
  Kind optimizer({weights[0], weights[1]}, torch::optim::AdamOptions(settings).weight_decay(0.1));
  optimizer.add_param_group({{weights[2]}, std::make_unique<torch::optim::AdamOptions>(settings)});
  for (int step = 0; step < 20; ++step) {
    for (torch::Tensor& weight : weights)
      weight.mutable_grad() = torch::randn(weight.sizes()).to(device);
    if (step % 3 == 0) weights[1].mutable_grad().reset();
    optimizer.step();
  }
  return weights;
}

TEST_P(Fusing, AdamTakesThePlainOnesSteps) {
  for (const bool transposed : {false, true}) {
    const auto plain = weights_after_steps<torch::optim::Adam>(at::kCPU, transposed);
    const auto fused = weights_after_steps<FusedAdam>(test_device(), transposed);
    for (size_t i = 0; i < plain.size(); ++i)
      EXPECT_TRUE(close(fused[i].detach().cpu(), plain[i].detach(), 1e-5)) << "weight " << i;
  }
}

TEST_P(FusedLaunches, AStepOnAnAcceleratorTakesTwoHoweverManyWeightsThereAre) {
  const auto model = ready_model_with("gin");
  model->to(test_device());
  for (torch::Tensor& weight : model->parameters())
    weight.mutable_grad() = torch::ones_like(weight);
  const auto optimizer = make_optimizer(*model, small_batches(1));
  optimizer->step();
  const int64_t before = stand_in_launches();
  optimizer->step();
  EXPECT_EQ(stand_in_launches() - before, 2);
}

}  // namespace
}  // namespace hindsight::test
