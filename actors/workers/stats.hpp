/// What the workers report to `/metrics` and `/health`: plain numbers, as of one moment.
#pragma once

#include <cstddef>
#include <cstdint>
#include <map>
#include <string>

namespace troupe {

struct pool_stats {
  /// Threads that have booted and take work.
  std::size_t workers = 0;
  /// Of those, the ones with a request or task under way.
  std::size_t busy = 0;
  std::size_t queue_depth = 0;
  std::uint64_t spawned = 0;
  std::uint64_t retired = 0;
};

struct task_stats {
  std::uint64_t dispatched = 0;
  std::uint64_t completed = 0;
  std::uint64_t failed = 0;
  std::uint64_t cancelled = 0;
  std::uint64_t rejected = 0;
  std::uint64_t stranded = 0;
  std::uint64_t output_discarded_bytes = 0;
  std::size_t in_flight = 0;
};

struct executor_stats {
  std::int64_t concurrency = 0;
  std::int64_t active = 0;
  std::int64_t queued = 0;
  std::int64_t finished = 0;
  std::int64_t rejected = 0;
};

struct crew_stats {
  pool_stats requests;
  pool_stats async;
  task_stats tasks;
  std::map<std::string, executor_stats> executors;
};

} // namespace troupe
