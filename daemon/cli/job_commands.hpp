/// `troupe jobs`. It opens the store itself, so the daemon need not be running.
/// Thread: the main one.
#pragma once

#include "config/settings.hpp"

#include <cstdint>
#include <string>
#include <vector>

namespace troupe {

struct job_command {
  /// `list`, `show`, `retry` or `purge`; or empty, for the counts.
  std::string verb{};
  std::vector<std::int64_t> ids{};
  /// Empty for all.
  std::string queue{};
  std::string state{};
  std::size_t limit = 100;
  bool takes_all = false;
};

/// Throws one line for the operator.
void run_job_command(const settings& config, const job_command& asked);

} // namespace troupe
