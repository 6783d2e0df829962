#include <csignal>
#include <iostream>
#include <tuple>

#include <hindsight/cli/cli.h>
#include <hindsight/cli/stop_signals.h>

int main(int argc, char** argv) {
  // A closed pipe or a file size limit then shows as a failed write, not as a signal.
  std::ignore = std::signal(SIGPIPE, SIG_IGN);
  std::ignore = std::signal(SIGXFSZ, SIG_IGN);
  return hindsight::run_cli({argv + 1, argv + argc}, std::cout, std::cerr,
                            &hindsight::watch_stop_signals());
}
