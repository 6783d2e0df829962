#include <hindsight/core/error.h>
#include <hindsight/engine/schema.h>

namespace hindsight {

InputWidths input_widths_of(const Dataset& data) {
  return {data.features.width, data.id_features.width, data.graph.attribute_width(),
          data.graph.num_edges() > 0 ? std::optional(data.graph.weighted()) : std::nullopt};
}

InputWidths input_widths_of(const GraphSource& source) {
  return {source.feature_width, source.id_features.width, source.attribute_width,
          source.listed_edges > 0 ? std::optional(source.weighted) : std::nullopt};
}

void require_attributes(std::string_view name, int64_t attribute_width, const EdgeRules& rules) {
  if (!rules.attributes || attribute_width > 0) return;
  throw InputError(
      "the model reads edge attributes, but {} has none; give them as edge_attr.npy or with "
      "attribute-columns, or choose another model",
      name);
}

void require_same_inputs(std::string_view name, const InputWidths& found,
                         const InputWidths& trained, const EdgeRules& rules) {
  const auto require = [&](std::string_view what, int64_t has, int64_t needs) {
    if (has == needs) return;
    throw InputError("{} has {} {}, but the model was trained on {}", name, has, what, needs);
  };
  require("features", found.features, trained.features);
  require("id features", found.ids, trained.ids);
  if (rules.attributes) require("edge attributes", found.attributes, trained.attributes);
  if (!rules.normalize) return;
  if (found.weighted == false && trained.weighted == true) {
    throw InputError(
        "{} has no edge weights, but the model was trained with them; name their column with "
        "--weight-column, or give them as edge_weight",
        name);
  }
  if (found.weighted == true && trained.weighted == false) {
    throw InputError(
        "{} has edge weights, but the model was trained without them; pass --weight-column none, "
        "or leave out edge_weight",
        name);
  }
}

}  // namespace hindsight
