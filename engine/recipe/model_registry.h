#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <memory>
#include <string>
#include <vector>

#include <hindsight/engine/recipe/option_list.h>

namespace hindsight {

class ScalableGNN;
struct RecipeKey;

/// All that a model needs to know of its data.
struct DataShape {
  int64_t features = 0;  ///< The width of layer 0's input, learned embeddings included.
  int64_t classes = 0;
  int64_t edge_attributes = 0;
};

/// Which model to build, as a recipe says it.
struct ModelSettings {
  std::string name;  ///< Empty for the registry's first.
  /// Its options, written as in flags. One that is left out takes the model's default.
  std::map<std::string, std::string> options;
};

/// The models that recipes and the command line can name.
class ModelRegistry {
 public:
  /// `Model` is a ScalableGNN made from a DataShape and its `Options`, a struct with a member
  /// function `declare(OptionList&)`. Models may share an option's name, if it has one type.
  template <typename Model>
  ModelRegistry& add(const std::string& name, const Model::Options& defaults = {}) {
    entries_.push_back({name, [defaults] {
                          const auto options = std::make_shared<typename Model::Options>(defaults);
                          Draft draft{.make = [options](const DataShape& shape) {
                            return std::make_shared<Model>(shape, *options);
                          }};
                          options->declare(draft.options);
                          return draft;
                        }});
    return *this;
  }
  /// Adds all of `others`, such as ready_models().
  ModelRegistry& add(const ModelRegistry& others);

  std::vector<std::string> names() const;

  /// `settings` with every default filled in. Throws InputError for an unknown model, an option
  /// that it does not have, or a value out of range.
  ModelSettings resolved(const ModelSettings& settings) const;

  /// The initial weights come from LibTorch's generator.
  std::shared_ptr<ScalableGNN> make(const ModelSettings& settings, const DataShape& shape) const;

  /// `model`, and a key for each option of any model. Throws InputError if two names clash.
  std::vector<RecipeKey> keys() const;

 private:
  // A model's options while they are being set. `make` owns what `options` refers to.
  struct Draft {
    OptionList options;
    std::function<std::shared_ptr<ScalableGNN>(const DataShape&)> make;
  };
  struct Entry {
    std::string name;
    std::function<Draft()> draft;
  };

  const Entry& find(const std::string& name) const;
  Draft draft_of(const ModelSettings& settings) const;

  std::vector<Entry> entries_;
};

}  // namespace hindsight
