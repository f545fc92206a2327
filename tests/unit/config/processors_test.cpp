#include "config/processors.hpp"

#include "scratch_directory.hpp"

#include <sched.h>

#include <thread>

using namespace troupe;

TEST_CASE("the tightest cgroup quota on the way down counts, rounded up") {
  const scratch_directory root;
  root.write("proc/self/cgroup", "0::/system.slice/troupe.service\n");
  root.write("sys/fs/cgroup/system.slice/troupe.service/cpu.max", "max 100000\n");
  CHECK(!cgroup_processors(root.path()));

  root.write("sys/fs/cgroup/system.slice/cpu.max", "250000 100000\n");
  CHECK(cgroup_processors(root.path()) == 3);

  root.write("sys/fs/cgroup/system.slice/troupe.service/cpu.max", "10000 100000\n");
  CHECK(cgroup_processors(root.path()) == 1);
}

TEST_CASE("a version 1 quota is found at the root of a container's mount") {
  const scratch_directory root;
  root.write("proc/self/cgroup", "5:memory:/docker/a\n4:cpu,cpuacct:/docker/a\n");
  root.write("sys/fs/cgroup/cpu,cpuacct/cpu.cfs_period_us", "100000\n");
  root.write("sys/fs/cgroup/cpu,cpuacct/cpu.cfs_quota_us", "-1\n");
  CHECK(!cgroup_processors(root.path()));

  root.write("sys/fs/cgroup/cpu,cpuacct/cpu.cfs_quota_us", "200000\n");
  CHECK(cgroup_processors(root.path()) == 2);
}

TEST_CASE("the affinity mask limits the usable processors") {
  std::size_t usable = 0;
  std::thread{[&] {
    cpu_set_t one{};
    CPU_SET(sched_getcpu(), &one);
    sched_setaffinity(0, sizeof one, &one);
    usable = usable_processors();
  }}.join();
  CHECK(usable == 1);
}
