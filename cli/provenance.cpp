#include <fstream>

#include <hwy/base.h>
#include <metis.h>
#include <sys/utsname.h>
#include <torch/headeronly/version.h>

#include <hindsight/cli/provenance.h>
#include <hindsight/core/budget.h>
#include <hindsight/core/parallel.h>
#include <hindsight/io/disk/disk.h>
#include <hindsight/kernels/simd_level.h>
#include <hindsight/runtime/mpi_world.h>

namespace hindsight {
namespace {

std::string processor_name() {
  std::ifstream facts("/proc/cpuinfo");
  for (std::string line; std::getline(facts, line);) {
    const size_t colon = line.find(": ");
    if (line.starts_with("model name") && colon != std::string::npos) return line.substr(colon + 2);
  }
  return "unknown";
}

std::string system_name() {
  utsname system{};
  if (uname(&system) != 0) return "unknown";
  return fmt::format("{} {} {}", system.sysname, system.release, system.machine);
}

}  // namespace

Json build_info() {
  const GpuSupport support = gpu_support();
  return {{"version", HINDSIGHT_VERSION},
          {"revision", source_revision()},
          {"compiler", HINDSIGHT_COMPILER},
          {"libtorch", TORCH_VERSION},
          {"metis", fmt::format("{}.{}.{}", METIS_VER_MAJOR, METIS_VER_MINOR, METIS_VER_SUBMINOR)},
          {"highway", fmt::format("{}.{}.{}", HWY_MAJOR, HWY_MINOR, HWY_PATCH)},
          {"system", system_name()},
          {"cpu", processor_name()},
          {"simd", simd_level()},
          {"cores", available_cores()},
          {"cuda", support.built},
          {"gpus", support.gpus},
          {"io_uring", uring_available()},
          {"available_memory_mb", available_memory_bytes() >> 20},
          {"mpi", has_mpi()}};
}

Json provenance_of(const Recipe& recipe, const std::string& data,
                   const std::string& labels_checksum) {
  std::error_code absent;
  const std::filesystem::path path = std::filesystem::canonical(data, absent);
  Json facts{{"data", absent ? data : path.string()},
             {"labels_checksum", labels_checksum},
             {"metric", metric_name(recipe.train.metric)},
             {"seed", recipe.train.seed},
             {"partition_seed", recipe.train.partition_seed},
             {"split_seed", recipe.data.split_seed},
             {"threads", recipe.train.threads},
             {"ranks", recipe.train.ranks.size()},
             {"device", recipe.device}};
  facts.update(build_info());
  return facts;
}

}  // namespace hindsight
