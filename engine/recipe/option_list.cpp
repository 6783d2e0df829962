#include <algorithm>

#include <fmt/ranges.h>

#include <hindsight/core/error.h>
#include <hindsight/engine/recipe/option_list.h>
#include <hindsight/engine/recipe/value_syntax.h>

namespace hindsight {
namespace {

template <typename T, typename Check>
OptionList::Option typed_option(const std::string& name, T& value, const std::string& help,
                                const Check& check) {
  return {.name = name,
          .type = Syntax<T>::kType,
          .syntax = std::string(Syntax<T>::kForm),
          .help = help,
          .set =
              [name, &value, check](std::string_view text) {
                parse_value<Syntax<T>>(name, text, value);
                check(value);
              },
          .get = [&value] { return Syntax<T>::format(value); }};
}

template <typename T>
auto within(const std::string& name, T least, T most) {
  return [=](T value) { require_range(name, value, least, most); };
}

constexpr auto kAnyValue = [](const auto&) {};

}  // namespace

void OptionList::add(const std::string& name, bool& value, const std::string& help) {
  options_.push_back(typed_option(name, value, help, kAnyValue));
}

void OptionList::add(const std::string& name, int64_t& value, const std::string& help,
                     int64_t least, int64_t most) {
  options_.push_back(typed_option(name, value, help, within(name, least, most)));
}

void OptionList::add(const std::string& name, double& value, const std::string& help, double least,
                     double most) {
  options_.push_back(typed_option(name, value, help, within(name, least, most)));
}

void OptionList::add(const std::string& name, std::string& value, const std::string& help) {
  options_.push_back(typed_option(name, value, help, kAnyValue));
}

void OptionList::add(const std::string& name, std::vector<double>& values,
                     const std::string& help) {
  options_.push_back(typed_option(name, values, help, kAnyValue));
}

void OptionList::add_words(const std::string& name, const std::vector<std::string>& words,
                           const std::string& help, bool several,
                           const std::function<void(const Places&)>& set,
                           const std::function<Places()>& get) {
  const auto read = [=](std::string_view text) {
    Places places;
    const bool known = parse_each(text, [&](std::string_view word) {
      const size_t place = std::ranges::find(words, word) - words.begin();
      places.push_back(place);
      return place < words.size() && std::ranges::count(places, place) == 1;
    });
    if (!known || places.empty() || (!several && places.size() > 1)) {
      throw InputError("{} must be {} of {}; got '{}'", name,
                       several ? "one or more, each once," : "one", fmt::join(words, ", "), text);
    }
    set(places);
  };
  const auto write = [=] {
    std::vector<std::string> chosen;
    for (const size_t place : get()) {
      chosen.push_back(place < words.size() ? words[place] : std::to_string(place));
    }
    return fmt::to_string(fmt::join(chosen, ","));
  };
  options_.push_back({.name = name,
                      .type = KeyType::kText,
                      .syntax = fmt::to_string(fmt::join(words, several ? "," : "|")),
                      .help = help,
                      .set = read,
                      .get = write});
}

const OptionList::Option* OptionList::find(std::string_view name) const {
  const auto found = std::ranges::find(options_, name, &Option::name);
  return found == options_.end() ? nullptr : &*found;
}

void OptionList::check() const {
  for (const Option& option : options_) option.set(option.get());
}

}  // namespace hindsight
