#pragma once

// Sums and extremes over groups of edges, outside autograd. All tensors are contiguous.

#include <ATen/core/Tensor.h>

#include <hindsight/kernels/device/folds.h>
#include <hindsight/kernels/device/sparse_matrix.h>

namespace hindsight::device {

/// The row of each entry's other end: one of `own`, or past those one of `halo`. Without `halo`,
/// the entries from there are left out.
EntryRows rows_at_ends(const at::Tensor& own, const at::Tensor& halo = {});

/// Each entry's own row of a matrix with a row per edge.
EntryRows rows_at_edges(const at::Tensor& messages);

/// The factors and the last term of SumTerms. Each may be left undefined.
struct SumOptions {
  at::Tensor weights;  ///< One for each edge, or a row with one for each head.
  at::Tensor end_scales;
  at::Tensor group_scales;
  float scale = 1;
  at::Tensor added;
  at::Tensor added_weight;
  float added_scale = 1;
  at::Tensor halo_ids;  ///< Which rows of the halo's matrix are meant.
  RowDropout halo_dropout;
};

/// A row for each group, in one pass and with the same bits in every run.
at::Tensor sum_groups(const EdgeGroups& edges, const EntryRows& rows,
                      const SumOptions& options = {});

/// Adds those rows, after their dropout, to the rows `targets` of `sums`, or to all in order.
void add_groups_to(const at::Tensor& sums, const at::Tensor& targets, RowDropout dropout,
                   const EdgeGroups& edges, const EntryRows& rows, const SumOptions& options);

/// Fills `out` and `winners`, which have a row for each group, as PickRows says.
void pick_in_groups(const EdgeGroups& edges, const EntryRows& rows, float sign,
                    const at::Tensor& out, const at::Tensor& winners);

}  // namespace hindsight::device
