#pragma once

#include <string>
#include <string_view>
#include <utility>
#include <vector>

namespace hindsight {

/// A piece of a page. Text becomes one only by being escaped, so a name can never become markup.
class Html {
 public:
  using Attributes = std::vector<std::pair<const char*, std::string>>;

  Html() = default;
  Html(std::string_view text);                                     // NOLINT(*-explicit-*)
  Html(const std::string& text) : Html(std::string_view(text)) {}  // NOLINT(*-explicit-*)
  Html(const char* text) : Html(std::string_view(text)) {}         // NOLINT(*-explicit-*)

  static Html element(const char* tag, const Attributes& attributes, const Html& content = {});
  /// A page that loads nothing and runs nothing.
  static std::string page(std::string_view title, const Html& body);

  Html& operator+=(const Html& more) {
    markup_ += more.markup_;
    return *this;
  }
  friend Html operator+(Html first, const Html& second) { return first += second; }
  bool empty() const { return markup_.empty(); }

 private:
  std::string markup_;
};

}  // namespace hindsight
