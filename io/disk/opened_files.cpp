#include <mutex>
#include <vector>

#include <hindsight/io/disk/opened_files.h>

namespace hindsight {
namespace {

// Its mutex guards the collectors' paths too.
struct Collectors {
  std::mutex mutex;
  std::vector<OpenedFiles*> living;
};

Collectors& collectors() {
  static Collectors all;
  return all;
}

}  // namespace

OpenedFiles::OpenedFiles() {
  const std::scoped_lock lock(collectors().mutex);
  collectors().living.push_back(this);
}

OpenedFiles::~OpenedFiles() {
  const std::scoped_lock lock(collectors().mutex);
  std::erase(collectors().living, this);
}

std::set<std::filesystem::path> OpenedFiles::paths() const {
  const std::scoped_lock lock(collectors().mutex);
  return paths_;
}

void OpenedFiles::note(const std::filesystem::path& path) {
  const std::scoped_lock lock(collectors().mutex);
  std::error_code ignored;
  for (OpenedFiles* files : collectors().living)
    files->paths_.insert(std::filesystem::absolute(path, ignored));
}

}  // namespace hindsight
