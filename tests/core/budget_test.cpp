#include <fstream>

#include <hindsight/core/budget.h>
#include <hindsight/core/cpu_limits.h>
#include <hindsight/core/parallel.h>
#include <hindsight/tests/support/scoped_variable.h>
#include <hindsight/tests/support/test_support.h>

namespace hindsight::test {
namespace {

TEST(Sizes, AreReadInBinaryAndDecimalUnits) {
  EXPECT_EQ(parse_bytes("4096"), 4096);
  EXPECT_EQ(parse_bytes("1GiB"), 1024 * kMiB);
  EXPECT_EQ(parse_bytes(" 1.5 GB "), 1'500'000'000);
  EXPECT_EQ(parse_bytes("512M"), 512 * kMiB);
  EXPECT_EQ(parse_bytes(".5gib"), 512 * kMiB);
  EXPECT_EQ(parse_bytes("0.29kB"), 290);
  EXPECT_EQ(parse_bytes("2t"), int64_t{2} << 40);
  EXPECT_EQ(parse_bytes("9223372036854775807B"), INT64_MAX);
}

TEST(Sizes, RefuseOtherText) {
  for (const char* text : {"", ".", "GiB", "-1G", "+1G", "1e9", "nan", "1.5", "1,5G", "1 G B",
                           "1Gi", "1PiB", "1.2.3G", "8388608TiB", "9223372036854775808"}) {
    EXPECT_EQ(parse_bytes(text), std::nullopt) << text;
  }
}

TEST(Sizes, AreWrittenBriefly) {
  EXPECT_EQ(exact_bytes(0), "0B");
  EXPECT_EQ(exact_bytes(1536 * kMiB), "1536MiB");
  EXPECT_EQ(exact_bytes(kMiB + 1), "1048577B");
  EXPECT_EQ(readable_bytes(0), "0 B");
  EXPECT_EQ(readable_bytes(1280 * kMiB), "1.25 GiB");
  EXPECT_EQ(readable_bytes(339 * kMiB + 1), "340 MiB");
  EXPECT_EQ(readable_bytes(12 * kMiB + 1), "12.1 MiB");
}

TEST(Sizes, ReadBackExactlyOrRoundedUp) {
  Random random(RandomKey(1).with("sizes"));
  for (int trial = 0; trial < 2000; ++trial) {
    const int64_t bytes = random.below(int64_t{1} << random.below(30)) << random.below(30);
    ASSERT_EQ(parse_bytes(exact_bytes(bytes)), bytes);
    const int64_t rounded = parse_bytes(readable_bytes(bytes)).value_or(-1);
    ASSERT_GE(rounded, bytes);
    ASSERT_LE(rounded, bytes + bytes / 100);
  }
}

// A machine with 8,000 MiB available, and a process that holds 100 more. Figures are in MiB.
class AvailableMemory : public ::testing::Test {
 protected:
  AvailableMemory() {
    put("proc/meminfo", "MemTotal: 16384000 kB\nMemFree: 1024 kB\nMemAvailable: 8192000 kB");
    put("proc/self/status", "Name:\ttest\nVmRSS:\t 204800 kB\nRssAnon:\t 102400 kB");
  }

  void put(const std::string& name, const std::string& text) const {
    std::filesystem::create_directories((root_ / name).parent_path());
    std::ofstream(root_ / name) << text << '\n';
  }

  void put_version2(const std::string& group, int64_t limit, int64_t usage, int64_t cache) const {
    const std::string folder = "sys/fs/cgroup" + group;
    put(folder + "/memory.max", limit < 0 ? "max" : std::to_string(limit * kMiB));
    put(folder + "/memory.current", std::to_string(usage * kMiB));
    put(folder + "/memory.stat",
        fmt::format("file 1\ninactive_file {0}\nactive_file {0}", cache * kMiB / 2));
  }

  void put_version1(const std::string& folder, int64_t limit, int64_t usage, int64_t cache) const {
    put(folder + "/memory.limit_in_bytes",
        limit < 0 ? "9223372036854771712" : std::to_string(limit * kMiB));
    put(folder + "/memory.usage_in_bytes", std::to_string(usage * kMiB));
    put(folder + "/memory.stat",
        fmt::format("inactive_file 1\ntotal_inactive_file {}", cache * kMiB));
  }

  int cores() const { return cpu_quota(root_.path()); }
  int64_t mebibytes() const { return available_memory_bytes(root_.path()) / kMiB; }

 private:
  ScratchFolder root_;
};

TEST_F(AvailableMemory, IsTheMachinesWithoutATighterLimit) {
  EXPECT_EQ(mebibytes(), 8100);
  put("proc/self/cgroup", "0::/job");
  put_version2("/job", -1, 500, 0);
  EXPECT_EQ(mebibytes(), 8100);
  put_version2("/job", 64'000, 500, 0);
  EXPECT_EQ(mebibytes(), 8100);
}

TEST_F(AvailableMemory, CountsCacheAndOurOwnPagesAsOurs) {
  put("proc/self/cgroup", "0::/job");
  put_version2("/job", 1000, 900, 600);
  EXPECT_EQ(mebibytes(), 800);
  put("sys/fs/cgroup/job/memory.high", std::to_string(700 * kMiB));
  EXPECT_EQ(mebibytes(), 500);
  put_version2("/job", 1000, 2000, 0);
  EXPECT_EQ(mebibytes(), 0);
}

TEST_F(AvailableMemory, IsTheLeastOfNestedGroups) {
  put("proc/self/cgroup", "0::/users/me/job");
  put_version2("/users", 4000, 3600, 0);
  put_version2("/users/me", -1, 100, 0);
  put_version2("/users/me/job", 1000, 100, 0);
  put_version2("/users/other", 10, 0, 0);
  EXPECT_EQ(mebibytes(), 500);
}

TEST_F(AvailableMemory, ReadsVersionOne) {
  put("proc/self/cgroup", "5:cpu,cpuacct:/other\n4:memory:/slurm/job\n0::/");
  put_version1("sys/fs/cgroup/memory", -1, 9000, 0);
  put_version1("sys/fs/cgroup/memory/other", 10, 0, 0);
  put_version1("sys/fs/cgroup/memory/slurm/job", -1, 400, 200);
  EXPECT_EQ(mebibytes(), 8100);
  put_version1("sys/fs/cgroup/memory/slurm", 2000, 700, 200);
  EXPECT_EQ(mebibytes(), 1600);
}

TEST_F(AvailableMemory, FindsAContainerWhoseOwnPathIsHidden) {
  put("proc/self/cgroup", "0::/system.slice/docker-1.scope");
  put_version2("", 3000, 100, 0);
  EXPECT_EQ(mebibytes(), 3000);
  put("proc/self/cgroup", "0::/../elsewhere");
  EXPECT_EQ(mebibytes(), 3000);
  put("proc/self/cgroup", "4:memory:/docker/1");
  put_version1("sys/fs/cgroup/memory", 2000, 100, 0);
  EXPECT_EQ(mebibytes(), 2000);
  put("sys/fs/cgroup/memory/memory.stat", fmt::format("hierarchical_memory_limit {}", 900 * kMiB));
  EXPECT_EQ(mebibytes(), 900);
}

TEST_F(AvailableMemory, FollowsTheMountTable) {
  put("proc/self/cgroup", "4:hugetlb,memory:/docker/1/inner");
  put("proc/self/mountinfo",
      "30 25 0:26 /docker/1 /groups/mem rw shared:9 - cgroup cgroup rw,hugetlb,memory\n"
      "31 25 0:27 /docker/1 /groups/cpu rw - cgroup cgroup rw,cpu");
  put_version1("groups/mem", 2000, 100, 0);
  put_version1("groups/mem/inner", 600, 100, 0);
  EXPECT_EQ(mebibytes(), 600);
}

TEST_F(AvailableMemory, IsFoundHereAndWithoutProc) {
  const ScratchFolder empty;
  EXPECT_GT(available_memory_bytes(), 0);
  EXPECT_LE(available_memory_bytes(), available_memory_bytes(empty.path()));
}

using CpuQuota = AvailableMemory;

TEST_F(CpuQuota, IsTheLeastOfNestedGroupsRoundedUp) {
  put("proc/self/cgroup", "0::/pod/job");
  put("sys/fs/cgroup/pod/job/cpu.max", "max 100000");
  EXPECT_EQ(cores(), INT_MAX);
  put("sys/fs/cgroup/pod/job/cpu.max", "800000 100000");
  EXPECT_EQ(cores(), 8);
  put("sys/fs/cgroup/pod/cpu.max", "250000 100000");
  EXPECT_EQ(cores(), 3);
  put("sys/fs/cgroup/cpu.max", "5000 50000");
  EXPECT_EQ(cores(), 1);
}

TEST_F(CpuQuota, ReadsVersionOne) {
  put("proc/self/cgroup", "6:cpuset:/other\n5:cpu,cpuacct:/docker/1");
  put("proc/self/mountinfo",
      "30 25 0:26 / /groups/set rw - cgroup cgroup rw,cpuset\n"
      "31 25 0:27 /docker/1 /groups/cpu,cpuacct rw - cgroup cgroup rw,cpu,cpuacct");
  put("groups/cpu,cpuacct/cpu.cfs_period_us", "100000");
  put("groups/cpu,cpuacct/cpu.cfs_quota_us", "-1");
  EXPECT_EQ(cores(), INT_MAX);
  put("groups/cpu,cpuacct/cpu.cfs_quota_us", "400000");
  EXPECT_EQ(cores(), 4);
}

TEST(UsualThreads, AreThoseOfTheEnvironmentOrElseTheCores) {
  const auto with = [](const std::string& value) {
    const ScopedVariable variable("OMP_NUM_THREADS", value);
    return usual_threads(available_cores());
  };
  EXPECT_EQ(with("1"), 1);
  EXPECT_EQ(with("300,2"), 300);
  for (const char* unusable : {"", "0", "many"}) EXPECT_EQ(with(unusable), available_cores());
}

}  // namespace
}  // namespace hindsight::test
