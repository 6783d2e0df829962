#pragma once

#include <span>
#include <vector>

#include <hindsight/io/dataset.h>
#include <hindsight/io/source/pieces.h>

namespace hindsight {

/// Writes a node's features, zeros included, to `out`, which is `features.width` long.
void copy_row(const Features& features, NodeId node, std::span<float> out);

/// The rows of some `nodes`, from features that are sparse.
Features sparse_rows_of(const Features& all, std::span<const NodeId> nodes);

/// Hands over features that are in RAM, a piece at a time.
void stream_rows(const Features& all, NodeId num_nodes, const TakeFeatures& take);

/// The most non-zeros with which dense features are faster in sparse form; -1 if they never are.
int64_t most_sparse_entries(int64_t rows, int64_t width);

/// Whether sparse features with so many `entries` are faster dense, at no more than twice the size.
bool better_dense(int64_t rows, int64_t width, int64_t entries);

Features to_sparse(const Features& dense);
Features to_dense(const Features& sparse, NodeRange rows);

/// The same features, sparse or dense as most_sparse_entries and better_dense advise.
Features in_faster_form(Features features);

/// Scales each row so that its absolute values sum to 1. Rows of zeros stay, and so do rows that
/// are not finite, for validate to name the column.
void normalize_rows(Features& features);

}  // namespace hindsight
