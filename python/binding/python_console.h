#pragma once

#include <iostream>
#include <utility>

#include <hindsight/cli/console.h>
#include <hindsight/python/binding/objects.h>

namespace hindsight::python {

/// Hands results and notices to a `Listener` of hindsight/_job.py, on every rank. Make and destroy
/// it with the GIL, and use it without.
class PythonConsole final : public Console {
 public:
  PythonConsole(py::object listener, Ranks together)
      : Console(std::cout, std::cerr,
                listener.attr("verbose").cast<bool>() && shows_progress_bars(std::cerr)),
        listener_(std::move(listener)) {
    ranks = std::move(together);
  }

  void epoch_saved() override {
    const py::gil_scoped_acquire gil;
    listener_.attr("epoch_saved")();
  }

  // Where Ctrl-C takes effect. Not at every step, since another thread may hold the GIL for long.
  void progress(std::string_view task, int64_t done, int64_t total) override {
    Console::progress(task, done, total);
    if (since_checked_.seconds() < 0.1) return;
    const py::gil_scoped_acquire gil;
    if (PyErr_CheckSignals() != 0) throw py::error_already_set();
    since_checked_ = {};
  }

 protected:
  void show_result(const Json& value, std::string_view text) override {
    tell("result", json_line(value), text);
  }
  void show_notice(std::string_view message) override { tell("notice", message); }
  void show_warning(std::string_view message) override { tell("warn", message); }

 private:
  void tell(const char* method, const auto&... texts) {
    clear_bar();
    const py::gil_scoped_acquire gil;
    listener_.attr(method)(to_text(texts)...);
  }

  py::object listener_;
  Stopwatch since_checked_;
};

}  // namespace hindsight::python
