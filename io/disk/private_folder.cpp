#include <hindsight/core/environment.h>
#include <hindsight/io/disk/private_folder.h>

namespace hindsight {

void make_private(const std::filesystem::path& path) {
  if (environment_variable("HINDSIGHT_CACHE_SHARED") == "1") return;
  using std::filesystem::perms;
  std::error_code not_ours;
  std::filesystem::permissions(path, perms::group_all | perms::others_all,
                               std::filesystem::perm_options::remove, not_ours);
}

std::error_code create_private_folder(const std::filesystem::path& folder) {
  std::error_code error;
  if (std::filesystem::create_directories(folder, error)) make_private(folder);
  return error;
}

}  // namespace hindsight
