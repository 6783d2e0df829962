#include <filesystem>
#include <optional>
#include <string>

#include <dlfcn.h>
#include <link.h>

#include <hindsight/core/error.h>
#include <hindsight/runtime/modules.h>

namespace hindsight {
namespace {

// The folder of the program or shared library that this code is part of.
std::filesystem::path own_folder() {
  Dl_info symbol{};
  void* found = nullptr;
  dladdr1(reinterpret_cast<void*>(&own_folder), &symbol, &found, RTLD_DL_LINKMAP);
  const char* name = found == nullptr ? "" : static_cast<const link_map*>(found)->l_name;
  // Not `canonical`, which throws once a new build has replaced the file of a running program.
  const std::filesystem::path file =
      *name == '\0' ? std::filesystem::read_symlink("/proc/self/exe") : name;
  return std::filesystem::weakly_canonical(file).parent_path();
}

std::string file_name(const Module& module) {
  return fmt::format("libhindsight_{}.{}.so", module.name, HINDSIGHT_VERSION);
}

std::optional<std::filesystem::path> find_module(const Module& module) {
  const std::filesystem::path here = own_folder();
  for (const char* folder : {HINDSIGHT_MODULE_FOLDERS}) {
    std::filesystem::path file = here / folder / file_name(module);
    if (std::error_code ignored; std::filesystem::exists(file, ignored)) return file;
  }
  return std::nullopt;
}

}  // namespace

bool Module::is_installed() const { return find_module(*this).has_value(); }

void* Module::symbol(const char* function) const {
  const std::optional<std::filesystem::path> file = find_module(*this);
  if (!file) {
    throw InputError("{} {}; copy it from the build into {}", wanting, file_name(*this),
                     own_folder().string());
  }
  void* loaded = dlopen(file->c_str(), RTLD_NOW | (shares_symbols ? RTLD_GLOBAL : RTLD_LOCAL));
  void* found = loaded == nullptr ? nullptr : dlsym(loaded, function);
  if (found != nullptr) return found;
  // NOLINTNEXTLINE(concurrency-mt-unsafe): glibc keeps the message for each thread
  throw InputError("{} {}, which could not be loaded: {}", wanting, file_name(*this), dlerror());
}

}  // namespace hindsight
