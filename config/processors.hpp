/// How many CPUs this process can really use, which is what the default thread counts follow.
#pragma once

#include <cstddef>
#include <filesystem>
#include <optional>

namespace troupe {

/// The CPUs of the affinity mask, or the cgroup's quota if that is less. At least 1.
std::size_t usable_processors();

/// The tightest quota on this process's cgroup (version 1 or 2) and its ancestors, rounded up to
/// whole CPUs. `root` is the directory that holds `proc` and `sys`.
std::optional<std::size_t> cgroup_processors(const std::filesystem::path& root);

} // namespace troupe
