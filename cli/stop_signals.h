#pragma once

#include <atomic>

namespace hindsight {

/// Turns Ctrl-C, SIGTERM and SIGHUP into a flag. Call it before any thread starts. If the process
/// has not ended two seconds later, or a second signal comes, it exits with status 1 at once; that
/// is safe, since files appear whole or not at all.
const std::atomic<bool>& watch_stop_signals();

}  // namespace hindsight
