#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <vector>

#include <hindsight/core/reporter.h>
#include <hindsight/io/stored/graph_source.h>

namespace hindsight {

/// The user's name for a class, or else its number.
std::string name_of_class(const Labels& labels, int64_t label);

/// How many nodes have a label, and how many have each class.
int64_t count_labeled(const Labels& labels);
std::vector<int64_t> class_sizes(const Labels& labels);

/// Unlabels the classes that `options.missing_labels` names, in a format whose reader has not. The
/// training graph comes first; a separate one has no class -1 unless that does.
void drop_missing_classes(std::span<GraphSource* const> graphs, const LoadOptions& options);

/// Makes a class name mean one number in all graphs. The first graph's classes keep their order,
/// and others follow. Throws InputError if multi-label columns are named differently.
void share_class_names(std::span<GraphSource* const> graphs);

/// Turns several labels a node into one class, if every labelled node has exactly one of them.
void join_one_hot_labels(std::span<GraphSource* const> graphs, const Reporter& reporter);

/// Gives all single-label `graphs` the largest class count among them.
void share_class_count(std::span<GraphSource* const> graphs);

/// Throws InputError if most of a great many classes are empty: the ids are then codes, not class
/// numbers.
void refuse_stray_class(std::span<GraphSource* const> graphs);

/// Reports the classes that no training node has, and refuses a separate graph that has no others.
void check_trained_classes(const GraphSource& data, const Reporter& reporter);

/// Identifies the labels and splits of `source` and its separate graphs, in 16 hexadecimal digits.
std::string labels_checksum(const GraphSource& source);

}  // namespace hindsight
