#include <algorithm>
#include <cmath>
#include <map>
#include <numeric>
#include <ranges>

#include <ATen/ops/full.h>
#include <c10/util/ScopeExit.h>
#include <torch/csrc/autograd/autograd.h>

#include <hindsight/core/adjacency.h>
#include <hindsight/core/error.h>
#include <hindsight/engine/graph/batch_transit.h>
#include <hindsight/engine/model/layer_runner.h>
#include <hindsight/engine/model/mode_scope.h>
#include <hindsight/engine/probes/step_probe.h>
#include <hindsight/engine/probes/tensor_meter.h>
#include <hindsight/kernels/row_form.h>

namespace hindsight {
namespace {

// So many entries, spread evenly over the rows and the columns. A `value` of 0 is for none.
Csr even_matrix(int64_t rows, int64_t columns, EdgeId entries, float value) {
  if (columns == 0) entries = 0;
  Csr matrix{.num_columns = columns};
  for (int64_t row = 1; row <= rows; ++row) matrix.offsets.push_back(entries * row / rows);
  for (EdgeId entry = 0; entry < entries; ++entry) {
    matrix.columns.push_back(static_cast<int32_t>(entry % columns));
  }
  matrix.values.assign(value != 0 ? entries : 0, value);
  return matrix;
}

at::Tensor constant_rows(int64_t rows, int64_t width) {
  return at::full({rows, width}, 0.5, at::kFloat);
}

Subgraph made_up_graph(const ScalableGNN& model, const Schema& graph, const BatchShape& shape,
                       float weight) {
  const EdgeId inner = std::max<EdgeId>(shape.edges - shape.halo, 0);
  const int64_t rows = shape.own + shape.halo;
  const double degree = static_cast<double>(graph.edges) / static_cast<double>(graph.nodes);
  Adjacency edges{.inner = even_matrix(shape.own, shape.own, inner, weight),
                  .outer = even_matrix(shape.own, shape.halo, shape.halo, weight),
                  .mean_log_degree = static_cast<float>(std::log1p(std::max(degree, 1.0)))};
  if (model.edge_rules().attributes) {
    const int64_t width = graph.attribute_width;
    edges.attributes = {width, std::vector<float>(width * (inner + shape.halo))};
  }
  return {std::move(edges), std::vector<float>(rows, 1), std::vector<NodeId>(rows)};
}

Batch made_up_batch(const ScalableGNN& model, const Schema& graph,
                    const std::vector<BatchShape>& shapes, float weight) {
  const auto features = [&](int64_t rows) -> Rows {
    if (graph.learned_width > 0) {
      return constant_rows(rows, graph.input_width()).requires_grad_();
    }
    if (!graph.sparse_batches()) return constant_rows(rows, graph.feature_width);
    const int64_t entries = rows * (graph.feature_entries.value_or(0) / graph.nodes);
    return sparse_rows(even_matrix(rows, graph.feature_width, entries, 1));
  };
  Batch batch{.graph = made_up_graph(model, graph, shapes.front(), weight),
              .x = {features(shapes.front().own), features(shapes.front().halo)},
              .transit = std::make_shared<BatchTransit>()};
  for (const BatchShape& shape : shapes)
    batch.transit->layers.push_back(made_up_graph(model, graph, shape, weight));
  return batch;
}

// From the last layer back, since each layer's own nodes are all those of the next.
std::vector<BatchShape> shrunk(std::vector<BatchShape> shapes, int64_t scale) {
  int64_t own = std::max<int64_t>(shapes.back().own / scale, 2);
  for (BatchShape& shape : shapes | std::views::reverse) {
    shape = {own, shape.halo / scale, shape.edges / scale};
    own += shape.halo;
  }
  return shapes;
}

// Two dozen tensors as wide as each layer, and four with a row per edge.
StepBytes generous_guess(const BatchShape& shape, int64_t input_width, int64_t layer_widths,
                         int64_t edge_width) {
  const int64_t floats = (24 * (shape.own + shape.halo) * (input_width + layer_widths)) +
                         (4 * shape.edges * (layer_widths + edge_width));
  return {4 * floats, 4 * floats};
}

// One shape is a batch of clusters, and several are the layers of a sample.
StepBytes measure_step(ScalableGNN& model, const Schema& graph,
                       const std::vector<BatchShape>& shapes, bool trains,
                       const TensorMeter& meter) {
  Batch batch =
      made_up_batch(model, graph, shapes, graph.weighted || model.edge_rules().normalize ? 1 : 0);
  const bool sampled = shapes.size() > 1;
  std::map<int64_t, at::Tensor> halos;
  for (const int64_t width : model.history_widths())
    halos[width] = constant_rows(sampled ? 0 : shapes.front().halo, width);
  const LayerRunner runner(model);
  const auto forward = [&] {
    batch.graph = batch.transit->layers.front();
    return runner.run_through(model.num_layers(), batch, [&](int layer, const at::Tensor& rows) {
      return sampled ? runner.exchange(layer, rows, batch)
                     : Embeddings(rows, halos.at(model.history_widths()[layer]));
    });
  };

  std::vector<torch::Tensor> weights = model.parameters();
  std::erase_if(weights, [](const torch::Tensor& weight) { return !weight.requires_grad(); });
  if (graph.learned_width > 0) weights.insert(weights.end(), {batch.x.own(), batch.x.halo()});

  const KeepRunningStatistics kept(model, /*all_buffers=*/true);
  const auto training_step = [&] {
    const ModeScope mode(model, /*training=*/true);
    const at::AutoGradMode gradients(true);
    const at::Tensor loss = batch.state.with_added_losses(forward().log_softmax(1).sum());
    if (!loss.requires_grad() || weights.empty()) return;
    torch::autograd::grad({loss}, weights, {}, false, false, /*allow_unused=*/true);
  };
  return {.training = trains ? meter.measure(training_step) : 0, .inference = meter.measure([&] {
            const ModeScope mode(model, /*training=*/false);
            const at::NoGradGuard no_gradients;
            batch.state = {};
            forward();
          })};
}

}  // namespace

ModelSize measure_model(ScalableGNN& model, const Schema& graph, int64_t outputs,
                        int64_t negligible_bytes, int64_t most_bytes, bool trains) {
  const std::vector<int64_t>& widths = model.history_widths();
  ModelSize size{.history_widths = widths,
                 .carried_widths = carried_widths_of(model),
                 .normalizes = model.edge_rules().normalize,
                 .batch_statistics = model.uses_batch_statistics(),
                 .reads_attributes = model.edge_rules().attributes};
  bool on_accelerator = false;
  for (const torch::Tensor& weight : model.parameters()) {
    size.parameter_bytes += static_cast<int64_t>(weight.nbytes());
    on_accelerator = on_accelerator || !(weight.is_cpu() || weight.is_meta());
  }
  const int64_t input =
      graph.learned_width > 0 ? graph.input_width() : graph.batch_feature_bytes(1) / 4;
  // Layers that read attributes map each edge's to the width of their input.
  const int64_t per_edge = size.reads_attributes ? graph.attribute_width + input : 0;
  const int64_t layers = std::reduce(widths.begin(), widths.end(), outputs);
  const int64_t widest = std::max({input, outputs, widths.empty() ? 0 : std::ranges::max(widths)});

  const auto peak = std::make_shared<int64_t>();
  size.probe_bytes = [peak] { return *peak; };
  size.sampled_step = [=, &model, weights = size.parameter_bytes,
                       known = std::make_shared<std::map<std::vector<BatchShape>, StepBytes>>()](
                          const std::vector<BatchShape>& shapes) {
    const BatchShape& first = shapes.front();
    const StepBytes guess = generous_guess(first, input, layers, per_edge);
    if (on_accelerator || guess.training <= negligible_bytes) return guess;
    if (const auto found = known->find(shapes); found != known->end()) return found->second;
    // Tensors of about 2 MiB: small beside any budget, and large beside the weights.
    const int64_t rows = std::max<int64_t>((int64_t{1} << 19) / widest, 512);
    const int64_t scale = (first.own + first.halo + rows - 1) / rows;
    // A fifth more, for the gaps between tensors.
    const auto scaled = [&](int64_t bytes) { return bytes * scale * 6 / 5; };
    try {
      if (most_bytes > 0) {
        const TensorMeter meter(most_bytes);
        const StepBytes small = measure_step(model, graph, shrunk(shapes, scale), trains, meter);
        *peak = std::max(*peak, meter.peak());
        return (*known)[shapes] = {scaled(small.training), scaled(small.inference)};
      }
    } catch (const TensorMeter::OverLimit&) {  // NOLINT(bugprone-empty-catch): guessed below
    }
    // A run with more memory will measure, and must find no more than this. It will see the
    // weights' gradients, and the copies that kernels rearrange.
    return (*known)[shapes] = {guess.training + scaled(3 * weights),
                               guess.inference + scaled(weights)};
  };
  size.step = [any_step = size.sampled_step](const BatchShape& shape) { return any_step({shape}); };
  return size;
}

bool reads_edge_weights(ScalableGNN& model, const Schema& graph) {
  const std::vector<torch::Tensor> weights = model.parameters();
  const at::Device home = weights.empty() ? at::kCPU : weights.front().device();
  if (model.edge_rules().normalize || home.is_meta()) return true;
  // The made-up batch is on the host.
  if (!home.is_cpu()) model.to(at::kCPU);
  const auto move_back = c10::make_scope_exit([&] {
    if (!home.is_cpu()) model.to(home);
  });
  const ModeScope evaluating(model, /*training=*/false);
  const at::NoGradGuard no_gradients;
  const KeepRunningStatistics kept(model, /*all_buffers=*/true);
  Schema small = graph;
  small.feature_entries.reset();
  const auto results_with = [&](float weight) {
    Batch batch = made_up_batch(model, small, {{.own = 8, .edges = 20}}, weight);
    std::vector<at::Tensor> results;
    const auto keep = [&](int, const at::Tensor& rows) {
      return Embeddings(results.emplace_back(rows));
    };
    keep(0, LayerRunner(model).run_through(model.num_layers(), batch, keep));
    return at::cat(results, 1);
  };
  return !results_with(1).equal(results_with(3));
}

void require_same_inputs(ScalableGNN& model, std::string_view name, const Schema& found,
                         const Schema& trained) {
  const auto require = [&](std::string_view what, int64_t has, int64_t needs) {
    if (has == needs) return;
    throw InputError("{} has {} {}, but the model was trained on {}", name, has, what, needs);
  };
  require("features", found.feature_width, trained.feature_width);
  require("id features", found.id_width, trained.id_width);
  if (model.edge_rules().attributes)
    require("edge attributes", found.attribute_width, trained.attribute_width);
  if (found.weighted == trained.weighted || found.edges == 0 || !reads_edge_weights(model, found))
    return;
  if (trained.weighted) {
    throw InputError(
        "{} has no edge weights, but the model was trained with them; name their column with "
        "--weight-column, or give them as edge_weight",
        name);
  }
  throw InputError(
      "{} has edge weights, but the model was trained without them; pass --weight-column none, "
      "or leave out edge_weight",
      name);
}

}  // namespace hindsight
