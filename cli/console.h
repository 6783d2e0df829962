#pragma once

#include <atomic>
#include <ostream>
#include <string_view>

#include <nlohmann/json.hpp>

#include <hindsight/core/reporter.h>
#include <hindsight/core/timers.h>
#include <hindsight/runtime/ranks.h>

namespace hindsight {

using Json = nlohmann::ordered_json;

/// One line of JSON. It is ASCII, and bytes that are not UTF-8, as in a file's name, are replaced.
std::string json_line(const Json& value);

/// Where a command writes: results to `out`, as text or as JSON lines, and all else to `err`.
/// No name or path in what it shows can control a terminal.
class Console {
 public:
  Console(std::ostream& out, std::ostream& err, bool bars, const std::atomic<bool>* stop = nullptr)
      : out_(&out), err_(&err), bars_(bars), stop_(stop) {}
  Console(const Console&) = delete;
  Console& operator=(const Console&) = delete;
  virtual ~Console() = default;

  /// Prints and flushes one result, in the form that was asked for. Throws if that fails.
  void result(const Json& value, std::string_view text);
  /// Prints the members of `value`: as text, one to a line.
  void members(const Json& value);
  void notice(std::string_view message);
  void warn(std::string_view message);
  /// Says why the command has failed. Of several ranks that fail, one prints and the others never
  /// return.
  void error(std::string_view message);
  /// Throws once `stop` is set. All long work reports progress, so this is how it is stopped.
  virtual void progress(std::string_view task, int64_t done, int64_t total);
  /// The last result was an epoch's, and the run's folder now has all that it gets for it.
  virtual void epoch_saved() {}
  /// Valid while this console is.
  Reporter reporter();

  bool json = false;
  Ranks ranks;  ///< All but the first are silent.

 protected:
  /// These get text that is plain already.
  virtual void show_result(const Json& value, std::string_view text);
  virtual void show_notice(std::string_view message);
  virtual void show_warning(std::string_view message);
  void clear_bar();

 private:
  std::ostream* out_;
  std::ostream* err_;
  bool bars_;
  const std::atomic<bool>* stop_;
  bool bar_shown_ = false;
  Stopwatch since_drawn_;
};

/// Whether `stream` is standard error, and that is a terminal which can redraw a line.
bool shows_progress_bars(const std::ostream& stream);

}  // namespace hindsight
