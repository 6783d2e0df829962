// Every ready model under bf16 on the CPU.

#include <hindsight/kernels/precision_scope.h>
#include <hindsight/tests/engine/problems.h>

namespace hindsight::test {
namespace {

TEST(CpuPrecision, EveryModelTrainsUnderBf16NearlyAsUnderFp32) {
  for (const std::string& name : ready_models().names()) {
    for (const Method method : {Method::kGas, Method::kNeighbor, Method::kFull}) {
      SCOPED_TRACE(fmt::format("{}, method {}", name, static_cast<int>(method)));
      const auto last_loss = [&](Precision precision) {
        TrainOptions options = small_batches(2);
        options.method = method;
        options.precision = precision;
        options.optimizer = Optimizer::kSgd;
        options.clip = 1;  // PNA's first gradients are huge, and its steps would be chaotic.
        // A batch norm over two seeds would magnify any rounding.
        if (method == Method::kNeighbor) options.batch_size = 18;
        Trainer trainer(ready_model_with(name), random_problem(), options);
        const double loss = trainer.fit().epochs.back().loss;
        EXPECT_EQ(trainer.predict().scalar_type(), torch::kFloat);
        return loss;
      };
      const double exact = last_loss(Precision::kFp32);
      const double narrow = last_loss(Precision::kBf16);
      EXPECT_NEAR(narrow, exact, 0.01 * exact);
      EXPECT_EQ(narrow != exact, takes_effect(Precision::kBf16, at::kCPU));
    }
  }
}

}  // namespace
}  // namespace hindsight::test
