// libFuzzer's entry points. It leaves the arguments with two dashes to us:
//   --list            prints the targets' names
//   --target=NAME     the one to run
//   --seed=FOLDER     first writes its seeds to FOLDER/corpus, and FOLDER/dictionary
//   --seconds=N       stops after so much CPU time
// Time is CPU time throughout, so a busy machine neither shortens a run nor fakes a slow input.

#include <algorithm>
#include <csignal>
#include <ctime>
#include <optional>
#include <span>

#include <sys/time.h>

#include <hindsight/tests/fuzz/targets.h>

namespace hindsight::fuzz {
namespace {

constexpr int kMostSecondsPerInput = 5;

// Numbers at the limits of their types, as text.
constexpr std::string_view kLimitWords =
    "65536 100000000 2147483646 2147483647 2147483648 4294967296 9223372036854775807";

struct Run {
  Target target;
  double seconds = 0;
};

Run& this_run() {
  static Run run;
  return run;
}

std::optional<std::string> flag_value(std::span<char*> arguments, std::string_view start) {
  for (const std::string_view argument : arguments) {
    if (argument.starts_with(start)) return std::string(argument.substr(start.size()));
  }
  return std::nullopt;
}

void write_seeds(const Target& target, const std::filesystem::path& folder) {
  Files files;
  for (const Files& seed : target.seeds()) {
    files.emplace(fmt::format("corpus/seed-{}", files.size()), bundled(seed));
  }
  std::string& dictionary = files["dictionary"];
  for (const std::vector<std::string>& words : {target.words, words_in(kLimitWords)}) {
    for (const std::string& word : words) {
      dictionary += '"';
      for (const unsigned char letter : word) dictionary += fmt::format("\\x{:02x}", letter);
      dictionary += "\"\n";
    }
  }
  if (!lay_out(files, folder)) throw Error("cannot write to {}", folder.string());
}

void limit_cpu_time(int seconds) {
  const itimerval timer{.it_value = {.tv_sec = seconds}};
  setitimer(ITIMER_PROF, &timer, nullptr);
}

void start(std::span<char*> arguments) {
  const std::vector<Target> all = targets();
  const bool listing = flag_value(arguments, "--list").has_value();
  const auto target =
      std::ranges::find(all, flag_value(arguments, "--target=").value_or(""), &Target::name);
  if (target == all.end()) {
    if (!listing) fmt::print(stderr, "--target must be one of:\n");
    for (const Target& known : all) fmt::print(listing ? stdout : stderr, "{}\n", known.name);
    std::exit(listing ? 0 : 2);  // NOLINT(concurrency-mt-unsafe): there is one thread yet
  }
  this_run() = {*target, std::stod(flag_value(arguments, "--seconds=").value_or("inf"))};
  if (const auto folder = flag_value(arguments, "--seed=")) write_seeds(*target, *folder);
  // libFuzzer takes it for a crash, shows where the time went, and keeps the input.
  std::signal(SIGPROF, [](int) { std::abort(); });
}

void run_input(std::string_view input) {
  limit_cpu_time(kMostSecondsPerInput);
  this_run().target.accepts(input);
  limit_cpu_time(0);
  // On this signal libFuzzer prints its figures and ends well.
  if (static_cast<double>(std::clock()) > this_run().seconds * CLOCKS_PER_SEC) std::raise(SIGUSR1);
}

}  // namespace
}  // namespace hindsight::fuzz

// NOLINTBEGIN(readability-identifier-naming, readability-non-const-parameter): as libFuzzer has
// them
extern "C" int LLVMFuzzerInitialize(int* count, char*** arguments) {
  hindsight::fuzz::start({*arguments, static_cast<size_t>(*count)});
  return 0;
}

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* bytes, size_t size) {
  hindsight::fuzz::run_input({reinterpret_cast<const char*>(bytes), size});
  return 0;
}
// NOLINTEND(readability-identifier-naming, readability-non-const-parameter)
