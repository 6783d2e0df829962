#include <filesystem>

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
  return std::filesystem::canonical(*name == '\0' ? "/proc/self/exe" : name).parent_path();
}

std::filesystem::path find_module() {
  const std::filesystem::path here = own_folder();
  for (const char* folder : {HINDSIGHT_MPI_FOLDERS}) {
    const std::filesystem::path file = here / folder / HINDSIGHT_MPI_MODULE;
    if (std::filesystem::exists(file)) return file;
  }
  throw InputError("several ranks need {}; copy it from the build into {}", HINDSIGHT_MPI_MODULE,
                   here.string());
}

Collectives* start_world() {
  // Globally, since MPI's own plug-ins look for its symbols.
  void* module = dlopen(find_module().c_str(), RTLD_NOW | RTLD_GLOBAL);
  void* start = module == nullptr ? nullptr : dlsym(module, "hindsight_start_mpi");
  // NOLINTNEXTLINE(concurrency-mt-unsafe): glibc keeps the message for each thread
  if (start == nullptr) throw InputError("MPI could not be loaded: {}", dlerror());
  return reinterpret_cast<decltype(&hindsight_start_mpi)>(start)();
}

}  // namespace

bool built_with_mpi() { return true; }

// MPI can start only once in a process, so its world lasts until the exit.
std::shared_ptr<Collectives> mpi_world() {
  static Collectives* const world = start_world();
  return {std::shared_ptr<void>(), world};
}

}  // namespace hindsight
