#include <cmath>

#include <ATen/ops/empty.h>

#include <hindsight/core/adjacency.h>
#include <hindsight/core/csr.h>
#include <hindsight/core/error.h>
#include <hindsight/core/parallel.h>
#include <hindsight/core/timers.h>
#include <hindsight/kernels/device/move_rows.h>
#include <hindsight/kernels/device/operations.h>
#include <hindsight/kernels/front.h>
#include <hindsight/kernels/noise.h>
#include <hindsight/kernels/random_bits.h>
#include <hindsight/kernels/row_form.h>
#include <hindsight/kernels/subgraph_blocks.h>

namespace hindsight {
namespace {

using RandomRowKernel = void (*)(cpu::IndexedRows, float, RandomKey, cpu::Matrix, int64_t, int64_t);

at::Tensor apply_random(RandomRowKernel kernel, const RowSource& x, int64_t rows, float strength,
                        RandomKey key) {
  const PhaseTimer timer(Phase::kRowOperations);
  at::Tensor out = at::empty({rows, x.values.size(1)}, at::kFloat);
  const cpu::IndexedRows from = indexed_rows(x);
  const cpu::Matrix to = matrix_of(out);
  parallel_for(rows, rows_per_task(to.cols),
               [&](int64_t begin, int64_t end) { kernel(from, strength, key, to, begin, end); });
  return out;
}

at::Tensor dense_dropout(const Rows& x, bool on_device, float chance, RandomKey key) {
  const RowSource source = x.form().source();
  if (!on_device) return apply_random(cpu::dropout_rows, source, x.size(), chance, key);
  const PhaseTimer timer(Phase::kRowOperations);
  return device::gathered(source.values, {}, {chance, key});
}

Csr sparse_dropout(const Csr& x, float probability, RandomKey key) {
  const PhaseTimer timer(Phase::kRowOperations);
  const uint32_t threshold = dropout_threshold(probability);
  const float scale = dropout_scale(probability);
  Csr kept = x;
  kept.values.resize(x.num_entries(), 1);
  EdgeId count = 0;
  for (int64_t row = 0; row < x.num_rows(); ++row) {
    const RowBits bits(key, row);
    for (EdgeId e = x.offsets[row]; e < x.offsets[row + 1]; ++e) {
      // Written either way, and kept by counting it: a branch here would be a coin toss.
      kept.columns[count] = x.columns[e];
      kept.values[count] = kept.values[e] * scale;
      count += bits.at(x.columns[e]) >= threshold ? 1 : 0;
    }
    kept.offsets[row + 1] = count;
  }
  kept.columns.resize(count);
  kept.values.resize(count);
  return kept;
}

Adjacency surviving_edges(const Adjacency& all, float probability, RandomKey key) {
  const float scale = dropout_scale(probability);
  const int64_t width = all.attributes.width;
  Adjacency kept{.inner = {.num_columns = all.inner.num_columns},
                 .outer = {.num_columns = all.outer.num_columns},
                 .distinct = all.distinct,
                 .attributes = {.width = width},
                 .mean_log_degree = all.mean_log_degree,
                 .sum_scales = all.sum_scales};
  EdgeId place = 0;  // Of the next edge, in the order of Subgraph::sources().
  const auto sift = [&](const Csr& from, int64_t row, int64_t loop, Csr& to) {
    for (EdgeId e = from.offsets[row]; e < from.offsets[row + 1]; ++e, ++place) {
      const bool is_loop = from.columns[e] == loop;
      if (!is_loop && !edge_survives(key, place, probability)) continue;
      to.columns.push_back(from.columns[e]);
      if (!from.values.empty()) to.values.push_back(from.values[e] * (is_loop ? 1 : scale));
      const auto attributes = all.attributes.values.begin() + (place * width);
      kept.attributes.values.insert(kept.attributes.values.end(), attributes, attributes + width);
    }
    to.offsets.push_back(std::ssize(to.columns));
  };
  for (int64_t row = 0; row < all.inner.num_rows(); ++row) {
    sift(all.inner, row, /*loop=*/row, kept.inner);
    sift(all.outer, row, /*loop=*/-1, kept.outer);
  }
  return kept;
}

}  // namespace

Rows dropout(const Rows& x, double probability, RandomKey key) {
  check_fraction("dropout: the probability", probability);
  if (probability == 0) return x;
  const auto chance = static_cast<float>(probability);
  if (const auto sparse = x.form().sparse_matrix())
    return sparse_rows(sparse_dropout(*sparse, chance, key));
  if (const auto sparse = x.form().device_matrix())
    return Rows(std::make_shared<RowForm>(device::dropout(*sparse, chance, key)));
  if (x.form().defers_dropout()) return x.form().with_dropout({chance, key});

  const RowSource source = x.form().source();
  check_tensor("dropout", "x", source.values, {kAnySize, kAnySize});
  const bool on_device = device::applies("dropout", {source.values});
  return record_backward(
      dense_dropout(x, on_device, chance, key), {source.values}, {},
      [=](BackwardPass& pass) { pass.set(0, dense_dropout(pass.grad(), on_device, chance, key)); });
}

at::Tensor add_noise(const Rows& x, double deviation, RandomKey key) {
  if (!std::isfinite(deviation) || deviation < 0) {
    throw InputError("add_noise: the deviation must be finite and not negative, got {}", deviation);
  }
  const RowSource source = x.form().source();
  check_tensor("add_noise", "x", source.values, {kAnySize, kAnySize});
  const auto strength = static_cast<float>(deviation);
  return record_backward(device::applies("add_noise", {source.values})
                             ? device::add_noise(source.values, strength, key)
                             : apply_random(cpu::add_noise_rows, source, x.size(), strength, key),
                         {source.values}, {}, [](BackwardPass& pass) { pass.set(0, pass.grad()); });
}

Subgraph drop_edges(const Subgraph& graph, double probability, RandomKey key) {
  check_fraction("drop_edges: the probability", probability);
  if (probability == 0) return graph;
  const PhaseTimer timer(Phase::kAggregation);
  const auto chance = static_cast<float>(probability);
  if (!graph.device().is_cpu()) return device::drop_edges(graph, chance, key);
  return graph.blocks().with_edges(surviving_edges(graph.blocks().adjacency(), chance, key));
}

}  // namespace hindsight
