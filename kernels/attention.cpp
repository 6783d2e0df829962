#include <cmath>

#include <ATen/ops/empty.h>

#include <hindsight/kernels/aggregate.h>
#include <hindsight/kernels/cpu/attention.h>
#include <hindsight/kernels/device/operations.h>
#include <hindsight/kernels/graph_front.h>
#include <hindsight/kernels/row_form.h>

namespace hindsight {
namespace {

struct AttentionOnCpu {
  // The first four are the inputs. All are saved.
  enum Place : uint8_t {
    kOwn,
    kHalo,
    kAttSource,
    kAttTarget,
    kSourceScores,
    kTargetScores,
    kSoftmax,
    kWeights,
  };

  Subgraph graph;
  float negative_slope;

  // `tensor(place)` gives each of the above.
  template <typename Tensors>
  cpu::Attention job(const cpu::NodeRows& x, const Tensors& tensor) const {
    return {.by_target = edges_by_target(graph),
            .x = x,
            .heads = {tensor(kAttSource).size(0), tensor(kAttSource).size(1)},
            .att_source = matrix_of(tensor(kAttSource)).data,
            .att_target = matrix_of(tensor(kAttTarget)).data,
            .negative_slope = negative_slope,
            .source_scores = matrix_of(tensor(kSourceScores)),
            .target_scores = matrix_of(tensor(kTargetScores)),
            .softmax = matrix_of(tensor(kSoftmax)),
            .weights = matrix_of(tensor(kWeights))};
  }

  at::Tensor forward(const cpu::NodeRows& x, const std::vector<at::Tensor>& inputs,
                     const AttentionOptions& options) const {
    const auto dropout = static_cast<float>(options.dropout);
    const auto per_head = [&](int64_t rows) {
      return at::empty({rows, inputs[kAttSource].size(0)}, at::kFloat);
    };
    std::vector<at::Tensor> saved = inputs;
    saved.insert(saved.end(), {per_head(graph.num_own() + graph.num_halo()),
                               per_head(graph.num_own()), per_head(graph.num_edges())});
    saved.push_back(dropout > 0 ? per_head(graph.num_edges()) : saved[kSoftmax]);
    at::Tensor out = at::empty({graph.num_own(), inputs[kAttSource].numel()}, at::kFloat);
    cpu::attention_forward(job(x, [&](Place place) { return saved[place]; }), dropout, options.key,
                           matrix_of(out));
    return record_backward(std::move(out), inputs, std::move(saved), *this);
  }

  void operator()(BackwardPass& pass) const {
    const cpu::NodeRows x{
        {matrix_of(pass.saved(kOwn))}, {matrix_of(pass.saved(kHalo))}, graph.num_own()};
    const auto room = [&](Place input) { return pass.allocate(input, pass.saved(input).sizes()); };
    const auto as_one_row = [](cpu::Matrix vector) {
      return cpu::Matrix{vector.data, 1, vector.rows * vector.cols, 0};
    };
    cpu::attention_backward(
        job(x, [&](Place place) { return pass.saved(place); }), edges_by_source(graph),
        matrix_of(pass.grad()),
        {room(kOwn), room(kHalo), as_one_row(room(kAttSource)), as_one_row(room(kAttTarget))});
  }
};

}  // namespace

at::Tensor attend(const Embeddings& x, const at::Tensor& att_source, const at::Tensor& att_target,
                  const Subgraph& graph, const AttentionOptions& options) {
  if (std::isnan(options.dropout) || options.dropout < 0 || options.dropout > 1)
    throw InputError("attend: the dropout must be from 0 to 1, got {}", options.dropout);
  if (!std::isfinite(options.negative_slope))
    throw InputError("attend: the negative slope must be finite, got {}", options.negative_slope);
  const at::Tensor source = checked("attend", "att_source", att_source, {kAnySize, kAnySize});
  const at::Tensor target = checked("attend", "att_target", att_target, source.sizes());
  if (source.numel() != x.width() || x.width() == 0) {
    throw InputError("attend: x is {} wide, but must hold {} heads of {} columns, and at least one",
                     x.width(), source.size(0), source.size(1));
  }
  // Rows that the backward pass will read must leave their matrix, which may change.
  if (needs_gradient({x.own_rows().form().source().values, x.halo_rows().form().source().values,
                      source, target})) {
    x.own();
    x.halo();
  }
  const NodeInput input("attend", x, graph);
  const std::vector inputs{input.own.values, input.halo.values, source, target};
  if (device::applies("attend", inputs)) return device::attend(x, source, target, graph, options);
  return AttentionOnCpu{graph, static_cast<float>(options.negative_slope)}.forward(input.rows(),
                                                                                   inputs, options);
}

}  // namespace hindsight
