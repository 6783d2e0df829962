#pragma once

// A module is a shared library of ours that is loaded only when it is needed, so that what it links
// does not slow the start of every program. `hindsight_module` of cmake/Rooms.cmake builds one.

#include <string_view>

namespace hindsight {

struct Module {
  std::string_view name;     ///< The name that hindsight_module was given.
  std::string_view wanting;  ///< Begins the message if it is absent: "several ranks need".
  /// Whether libraries that are loaded later may use the symbols of those that it links.
  bool shares_symbols = false;

  /// Whether its file is where this program or library looks for it.
  bool is_installed() const;
  /// Loads it for the rest of the process, and finds a function. Throws InputError if it cannot.
  void* symbol(const char* function) const;
};

}  // namespace hindsight
