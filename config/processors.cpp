#include "config/processors.hpp"

#include <sched.h>

#include <algorithm>
#include <fstream>
#include <string>
#include <thread>

namespace troupe {
namespace {

namespace fs = std::filesystem;

/// No limit is written as `max` in version 2, and as -1 in version 1.
std::optional<std::size_t> quota_of(const fs::path& group) {
  long long quota = 0;
  long long period = 0;
  if (std::ifstream both{group / "cpu.max"}) {
    both >> quota >> period;
  } else {
    std::ifstream{group / "cpu.cfs_quota_us"} >> quota;
    std::ifstream{group / "cpu.cfs_period_us"} >> period;
  }
  if (quota <= 0 || period <= 0)
    return std::nullopt;
  return (quota + period - 1) / period;
}

} // namespace

std::optional<std::size_t> cgroup_processors(const fs::path& root) {
  std::optional<std::size_t> tightest;
  const auto consider = [&](const fs::path& group) {
    if (const auto quota = quota_of(group))
      tightest = std::min(*quota, tightest.value_or(*quota));
  };

  // Each line is ID:CONTROLLERS:PATH, with no controllers in version 2.
  std::ifstream groups{root / "proc/self/cgroup"};
  std::string id;
  std::string controllers;
  std::string path;
  while (getline(groups, id, ':') && getline(groups, controllers, ':') && getline(groups, path)) {
    auto group = root / "sys/fs/cgroup" / controllers;
    consider(group);
    for (const auto& name : fs::path{path}.relative_path())
      consider(group /= name);
  }
  return tightest;
}

std::size_t usable_processors() {
  cpu_set_t mask{};
  const std::size_t allowed = sched_getaffinity(0, sizeof mask, &mask) == 0
                                  ? CPU_COUNT(&mask)
                                  : std::max(1U, std::thread::hardware_concurrency());
  return std::min(allowed, cgroup_processors("/").value_or(allowed));
}

} // namespace troupe
