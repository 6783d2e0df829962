#pragma once

#include <cstdint>
#include <functional>
#include <limits>
#include <string>
#include <string_view>
#include <vector>

namespace hindsight {

enum class KeyType : uint8_t { kSwitch, kInteger, kNumber, kText, kNumbers, kNamedNumbers };

/// A model's own options. Its `Options::declare` adds each member here, and that makes the member
/// a flag and a recipe key, whose default is the member's value. A list refers to those members,
/// and must not outlive them.
class OptionList {
 public:
  /// A name is in lower case, with hyphens: `attention-dropout`.
  void add(const std::string& name, bool& value, const std::string& help);
  void add(const std::string& name, int64_t& value, const std::string& help,
           int64_t least = std::numeric_limits<int64_t>::min(),
           int64_t most = std::numeric_limits<int64_t>::max());
  void add(const std::string& name, double& value, const std::string& help,
           double least = std::numeric_limits<double>::lowest(),
           double most = std::numeric_limits<double>::max());
  void add(const std::string& name, std::string& value, const std::string& help);
  void add(const std::string& name, std::vector<double>& values, const std::string& help);

  /// One of `words`, which name the enumeration's values from 0.
  template <typename Enum>
  void choice(const std::string& name, Enum& value, const std::vector<std::string>& words,
              const std::string& help) {
    add_words(
        name, words, help, /*several=*/false,
        [&value](const Places& places) { value = static_cast<Enum>(places.front()); },
        [&value] { return Places{static_cast<size_t>(value)}; });
  }

  /// One or more of them, with commas between.
  template <typename Enum>
  void choices(const std::string& name, std::vector<Enum>& values,
               const std::vector<std::string>& words, const std::string& help) {
    add_words(
        name, words, help, /*several=*/true,
        [&values](const Places& places) { values = converted<Enum>(places); },
        [&values] { return converted<size_t>(values); });
  }

  struct Option {
    std::string name;
    KeyType type;
    std::string syntax;
    std::string help;
    /// Throws InputError for text of another type, or a value out of range.
    std::function<void(std::string_view)> set;
    std::function<std::string()> get;
  };

  const std::vector<Option>& options() const { return options_; }
  /// Null if there is none of that name.
  const Option* find(std::string_view name) const;
  /// Throws InputError, naming the option, if a value is out of its range.
  void check() const;

 private:
  using Places = std::vector<size_t>;

  template <typename To, typename From>
  static std::vector<To> converted(const std::vector<From>& values) {
    std::vector<To> result;
    result.reserve(values.size());
    for (const From value : values) result.push_back(static_cast<To>(value));
    return result;
  }

  void add_words(const std::string& name, const std::vector<std::string>& words,
                 const std::string& help, bool several,
                 const std::function<void(const Places&)>& set, const std::function<Places()>& get);

  std::vector<Option> options_;
};

/// `options`, once the ranges that it declares are checked: for a constructor that C++ code may
/// call directly.
template <typename Options>
Options validated(Options options) {
  OptionList list;
  options.declare(list);
  list.check();
  return options;
}

}  // namespace hindsight
