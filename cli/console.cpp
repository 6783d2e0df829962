#include <algorithm>
#include <iostream>
#include <utility>

#include <unistd.h>

#include <hindsight/cli/console.h>
#include <hindsight/core/environment.h>
#include <hindsight/core/error.h>
#include <hindsight/core/plain_text.h>
#include <hindsight/runtime/mpi_world.h>

namespace hindsight {

std::string json_line(const Json& value) {
  return value.dump(-1, ' ', true, Json::error_handler_t::replace);
}

void Console::result(const Json& value, std::string_view text) {
  show_result(value, plain_text(text, "\n"));
}

void Console::show_result(const Json& value, std::string_view text) {
  if (!ranks.first()) return;
  clear_bar();
  *out_ << (json ? json_line(value) : std::string(text)) << '\n' << std::flush;
  if (!*out_) throw Error("cannot write to standard output");
}

void Console::members(const Json& value) {
  size_t width = 0;
  for (const auto& member : value.items()) width = std::max(width, member.key().size());
  std::string text;
  for (const auto& member : value.items()) {
    const Json& item = member.value();
    std::string shown = item.is_string() ? plain_text(item.get<std::string>()) : json_line(item);
    if (item.is_number_float()) shown = fmt::format("{:.4g}", item.get<double>());
    text += fmt::format("{}{:<{}}  {}", text.empty() ? "" : "\n", member.key(), width, shown);
  }
  result(value, text);
}

void Console::error(std::string_view message) {
  if (ranks.first()) {
    notice(fmt::format("error: {}", message));
    return;
  }
  await_turn_to_report();
  *err_ << fmt::format("hindsight: rank {}: error: {}\n", ranks.rank(), plain_message(message))
        << std::flush;
}

void Console::notice(std::string_view message) { show_notice(plain_message(message)); }

void Console::warn(std::string_view message) { show_warning(plain_message(message)); }

void Console::show_warning(std::string_view message) {
  show_notice(fmt::format("warning: {}", message));
}

void Console::show_notice(std::string_view message) {
  if (!ranks.first()) return;
  clear_bar();
  // In one write, so that what a launcher or another rank prints cannot split the line.
  *err_ << fmt::format("hindsight: {}\n", message) << std::flush;
}

void Console::progress(std::string_view task, int64_t done, int64_t total) {
  constexpr int64_t kBarWidth = 30;
  constexpr int64_t kMostStepsShown = 9999;
  if (stop_ != nullptr && *stop_) throw Error("stopped by a signal during {}", task);
  if (!bars_ || !ranks.first()) return;
  if (done >= total) {
    clear_bar();
  } else if (since_drawn_.seconds() >= 0.1) {
    const std::string filled(done * kBarWidth / total, '#');
    const std::string count = total > kMostStepsShown ? fmt::format("{}%", done * 100 / total)
                                                      : fmt::format("{}/{}", done, total);
    *err_ << fmt::format("\r{} [{:<{}}] {}\x1b[K", plain_text(task), filled, kBarWidth, count)
          << std::flush;
    bar_shown_ = true;
    since_drawn_ = {};
  }
}

Reporter Console::reporter() {
  return {.on_notice = [this](std::string_view message) { notice(message); },
          .on_progress = [this](std::string_view task, int64_t done,
                                int64_t total) { progress(task, done, total); },
          .on_warning = [this](std::string_view message) { warn(message); }};
}

void Console::clear_bar() {
  if (std::exchange(bar_shown_, false)) *err_ << "\r\x1b[K" << std::flush;
}

bool shows_progress_bars(const std::ostream& stream) {
  const std::string_view terminal = environment_variable("TERM");
  return &stream == &std::cerr && isatty(STDERR_FILENO) == 1 && !terminal.empty() &&
         terminal != "dumb";
}

}  // namespace hindsight
