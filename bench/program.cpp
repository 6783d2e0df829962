#include <csignal>
#include <iostream>
#include <tuple>

#include <hindsight/bench/program.h>
#include <hindsight/cli/commands.h>
#include <hindsight/core/error.h>

namespace hindsight::bench {

int run_program(int argc, char** argv, const char* name, const Definition& define) {
  std::ignore = std::signal(SIGPIPE, SIG_IGN);  // A closed pipe then shows as a failed write.
  Console console(std::cout, std::cerr, shows_progress_bars(std::cerr));
  return exit_status_of(console, [&] {
    CLI::App app("", name);
    try {
      define(app, console);
      app.parse(argc, argv);
      return 0;
    } catch (const CLI::Success& help) {
      return app.exit(help);
    } catch (const CLI::ParseError& error) {
      throw InputError("{}; see `{} --help`", error.what(), name);
    }
  });
}

}  // namespace hindsight::bench
