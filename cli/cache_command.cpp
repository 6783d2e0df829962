#include <ctime>

#include <fmt/chrono.h>

#include <hindsight/cli/commands.h>
#include <hindsight/core/budget.h>
#include <hindsight/core/plain_text.h>
#include <hindsight/io/cache/cache.h>
#include <hindsight/io/disk/disk.h>

namespace hindsight {
namespace {

std::string time_in_utc(int64_t nanoseconds) {
  return fmt::format("{:%FT%TZ}",
                     fmt::gmtime(static_cast<std::time_t>(nanoseconds / 1'000'000'000)));
}

void run_cache(bool clear, Console& console) {
  const std::filesystem::path root = cache_folder();
  if (root.empty())
    throw InputError("there is no cache, since HOME is not set; set HINDSIGHT_CACHE");
  const int64_t limit = cache_limit(root);
  make_cache_private(root);
  const int64_t removed = clear ? clear_cache(root) : 0;

  Json entries = Json::array();
  std::string text;
  int64_t bytes = 0;
  for (const CachedItem& item : list_cache(root)) {
    const std::filesystem::path& path = item.paths.front();
    entries.push_back({{"kind", item.kind},
                       {"path", path.string()},
                       {"source", item.source},
                       {"bytes", item.bytes},
                       {"last_used", time_in_utc(item.last_used)},
                       {"in_use", item.in_use}});
    text += fmt::format("{:<9} {:>9}  {}  {}{}\n", item.kind, readable_bytes(item.bytes),
                        time_in_utc(item.last_used),
                        plain_text(item.source.empty() ? path.filename().string() : item.source),
                        item.in_use ? " (in use)" : "");
    bytes += item.bytes;
  }
  Json json{
      {"folder", root.string()}, {"bytes", bytes}, {"limit_bytes", limit}, {"entries", entries}};
  if (clear) {
    json["removed_bytes"] = removed;
    text += fmt::format("removed {}\n", readable_bytes(removed));
  }
  console.result(json, fmt::format("{}{} holds {} of at most {}", text, plain_text(root.string()),
                                   readable_bytes(bytes), readable_bytes(limit)));
}

}  // namespace

void add_cache_command(CLI::App& app, Console& console) {
  CLI::App* command =
      add_command(app, console, "cache", "List the prepared datasets, partitions and downloads");
  const CLI::Option* clear = command->add_flag("--clear", "Remove all that are not in use");
  command->callback([clear, &console] { run_cache(clear->as<bool>(), console); });
}

}  // namespace hindsight
