#pragma once

#include <span>

#include <hindsight/core/reporter.h>
#include <hindsight/io/stored/graph_source.h>

namespace hindsight {

/// Gives all single-label `graphs` the largest class count among them. Throws InputError if most of
/// a great many classes would be empty: the ids are then codes, not class numbers.
void share_class_count(std::span<GraphSource* const> graphs);

/// Reports the classes that no training node has.
void warn_of_untrained_classes(const GraphSource& data, const Reporter& reporter);

void warn_of_one_hot_labels(const GraphSource& data, const Reporter& reporter);

}  // namespace hindsight
