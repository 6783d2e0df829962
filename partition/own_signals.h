#pragma once

#include <functional>

namespace hindsight {

/// Runs `work` so that no signal handler which it installs is ever the process's. METIS installs
/// one for SIGTERM that jumps into its own stack, which crashes any other thread that takes the
/// signal. `work` must not start threads or parallel loops. Calls within it cost nothing more.
/// Throws what `work` throws, and Error if it dies.
void run_with_own_signal_handlers(const std::function<void()>& work);

/// For a program in which no thread can take SIGTERM, so that no handler for it matters. `work`
/// then runs in the process itself, which leaves no child to hold its locks after a kill.
void note_that_all_threads_block_sigterm();

}  // namespace hindsight
