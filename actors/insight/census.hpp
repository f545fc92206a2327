/// What every request, task, job and service is running or waiting for, and who holds that.
/// Thread: any that may block.
#pragma once

#include "actors/workers/activity.hpp"

#include <memory>

namespace troupe {

class worker;

struct census_row {
  std::string site;
  /// `request-0`.
  std::string thread;
  activity doing{};
  /// `running`, `ready`, `waiting`, or `blocked` for a thread that did not answer.
  const char* state = "";
  deadline_clock::duration age{};
  /// The rows that it waits for.
  std::vector<std::size_t> holders{};
};

struct census {
  /// Those that hold others up first, then the oldest first, and sockets last.
  std::vector<census_row> rows;
  std::size_t total = 0;
};

/// It waits half a second at most.
[[nodiscard]] census take_census(const std::vector<std::shared_ptr<worker>>& workers,
                                 std::size_t most_rows);

} // namespace troupe
