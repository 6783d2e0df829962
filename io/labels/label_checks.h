#pragma once

#include <span>
#include <string_view>

#include <hindsight/io/source/data_rules.h>
#include <hindsight/io/source/source.h>

// Refusals of labels on which a model would train, and whose score would mean nothing.

namespace hindsight {

inline constexpr std::string_view kQuantityAdvice =
    "Hindsight predicts classes, and no quantities yet, so group the values into a few ranges";

/// A stored dataset was checked when it was imported, and a run goes on with what it had.
inline bool is_checked_on_reading(const GraphSource& graph, const LoadOptions& options) {
  return graph.stored.empty() && DataRules(options).refuses_doubtful_data;
}

/// Throws InputError if the labels of `graphs`, taken together, are of one class, or look like
/// quantities, names or misspelt classes. The graphs must number their classes alike.
void require_classes(std::span<GraphSource* const> graphs, const LoadOptions& options,
                     const LabelPlace& place = {});

/// Throws InputError if some features or id features have one value for each class, in all or
/// nearly all rows, or if a feature numbers rows that are sorted by label. It stops reading once
/// they cannot, which for most data is within the first piece.
void require_no_label_copy(const Source& source);

/// Throws InputError if the separate graph `other` is `training` again, in whatever format, with
/// labels for some of its training nodes.
void require_other_graph(const GraphSource& training, const GraphSource& other);

}  // namespace hindsight
