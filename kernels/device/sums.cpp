#include <hindsight/core/timers.h>
#include <hindsight/kernels/device/launch.h>
#include <hindsight/kernels/device/step_keys.h>
#include <hindsight/kernels/device/sums.h>

namespace hindsight::device {
namespace {

template <SumParts kFirst, SumParts... kLater>
void launch_first_that_covers(const SumTerms& terms, const EdgeGroups& edges) {
  if (kFirst.cover(terms)) {
    launch_fold(SumRows<kWide, kFirst>{terms}, edges, terms.rows.width / kWide);
  } else if constexpr (sizeof...(kLater) > 0) {
    launch_first_that_covers<kLater...>(terms, edges);
  }
}

SumTerms terms_of(const EntryRows& rows, const SumOptions& options, const at::Tensor& out) {
  const bool by_head = options.weights.defined() && options.weights.dim() == 2;
  return {.rows = rows,
          .rest_ids = data_or_null<NodeId>(options.halo_ids),
          .rest_dropping = dropping(options.halo_dropout),
          .weights = data_or_null(options.weights),
          .heads = by_head ? static_cast<int32_t>(options.weights.size(1)) : 1,
          .end_scales = data_or_null(options.end_scales),
          .group_scales = data_or_null(options.group_scales),
          .scale = options.scale,
          .added = data_or_null(options.added),
          .added_weight = data_or_null(options.added_weight),
          .added_scale = options.added_scale,
          .out = out.data_ptr<float>()};
}

void launch_sum(const SumTerms& terms, const EdgeGroups& edges) {
  const PhaseTimer timer(Phase::kAggregation);
  const EntryRows& rows = terms.rows;
  if (edges.groups() == 0 || rows.width == 0) return;
  in_lanes(
      rows.width / terms.heads, {rows.first, rows.rest, terms.added, terms.out}, [&](auto columns) {
        if (columns == kWide) {
          launch_first_that_covers<kPlainSum, kPickedSum, kScaledSum, kWeightedSum, SumParts{}>(
              terms, edges);
        } else {
          launch_fold(SumRows<1>{terms}, edges, rows.width);
        }
      });
}

}  // namespace

EntryRows rows_at_ends(const at::Tensor& own, const at::Tensor& halo) {
  return {own.const_data_ptr<float>(), data_or_null(halo), own.size(0), own.size(1), false};
}

EntryRows rows_at_edges(const at::Tensor& messages) {
  return {messages.const_data_ptr<float>(), nullptr, messages.size(0), messages.size(1), true};
}

at::Tensor sum_groups(const EdgeGroups& edges, const EntryRows& rows, const SumOptions& options) {
  at::Tensor out = edges.offsets.new_empty({edges.groups(), rows.width}, at::kFloat);
  launch_sum(terms_of(rows, options, out), edges);
  return out;
}

void add_groups_to(const at::Tensor& sums, const at::Tensor& targets, RowDropout dropout,
                   const EdgeGroups& edges, const EntryRows& rows, const SumOptions& options) {
  SumTerms terms = terms_of(rows, options, sums);
  terms.adds_to_out = true;
  terms.out_ids = data_or_null<NodeId>(targets);
  terms.out_dropping = dropping(dropout);
  launch_sum(terms, edges);
}

void pick_in_groups(const EdgeGroups& edges, const EntryRows& rows, float sign,
                    const at::Tensor& out, const at::Tensor& winners) {
  const PhaseTimer timer(Phase::kAggregation);
  launch_fold(PickRows{rows, sign, out.data_ptr<float>(), winners.data_ptr<int32_t>()}, edges,
              rows.width);
}

}  // namespace hindsight::device
