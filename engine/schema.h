#pragma once

#include <cstdint>
#include <optional>
#include <string_view>

#include <hindsight/core/adjacency.h>
#include <hindsight/io/stored/graph_source.h>

namespace hindsight {

/// The columns that a graph brings to a model.
struct InputWidths {
  int64_t features = 0;
  int64_t ids = 0;
  int64_t attributes = 0;        ///< Of the edges.
  std::optional<bool> weighted;  ///< A graph without edges is neither.
};

InputWidths input_widths_of(const Dataset& data);
InputWidths input_widths_of(const GraphSource& source);

/// Throws InputError if `rules` ask for edge attributes, and the graph has none.
void require_attributes(std::string_view name, int64_t attribute_width, const EdgeRules& rules);

/// Throws InputError unless a model with `rules` that is trained on `trained` can read the graph
/// `name`. Edge attributes matter only if it asks for them, and weights if it normalises them.
void require_same_inputs(std::string_view name, const InputWidths& found,
                         const InputWidths& trained, const EdgeRules& rules);

}  // namespace hindsight
