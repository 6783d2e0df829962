#pragma once

#include <span>

#include <hindsight/io/stored/graph_source.h>

namespace hindsight {

/// Makes a class name mean one number in all graphs. The first graph's classes keep their order,
/// and others follow. Throws InputError if multi-label columns are named differently.
void share_class_names(std::span<GraphSource* const> graphs);

}  // namespace hindsight
