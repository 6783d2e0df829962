#include <filesystem>
#include <optional>

#include <dlfcn.h>
#include <link.h>

#include <hindsight/core/error.h>
#include <hindsight/runtime/mpi/module.h>
#include <hindsight/runtime/mpi_world.h>

namespace hindsight {
namespace {

// Of the program or shared library that this code is part of.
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

std::optional<std::filesystem::path> find_module() {
  const std::filesystem::path here = own_folder();
  for (const char* folder : {HINDSIGHT_MPI_FOLDERS}) {
    std::filesystem::path file = here / folder / HINDSIGHT_MPI_MODULE;
    if (std::error_code ignored; std::filesystem::exists(file, ignored)) return file;
  }
  return std::nullopt;
}

Collectives* start_world() {
  const std::optional<std::filesystem::path> file = find_module();
  if (!file) {
    throw InputError("several ranks need {}; copy it from the build into {}", HINDSIGHT_MPI_MODULE,
                     own_folder().string());
  }
  // Globally, since MPI's own plug-ins look for its symbols.
  void* module = dlopen(file->c_str(), RTLD_NOW | RTLD_GLOBAL);
  void* start = module == nullptr ? nullptr : dlsym(module, "hindsight_start_mpi");
  // NOLINTNEXTLINE(concurrency-mt-unsafe): glibc keeps the message for each thread
  if (start == nullptr) throw InputError("MPI could not be loaded: {}", dlerror());
  return reinterpret_cast<decltype(&hindsight_start_mpi)>(start)();
}

}  // namespace

bool has_mpi() { return find_module().has_value(); }

// MPI can start only once in a process, so its world lasts until the exit.
std::shared_ptr<Collectives> mpi_world() {
  static Collectives* const world = start_world();
  return {std::shared_ptr<void>(), world};
}

}  // namespace hindsight
