/// What the workers report to `/metrics` and `/health`: plain numbers, as of one moment.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <map>
#include <string>
#include <vector>

namespace troupe {

inline constexpr auto queue_wait_bounds_us = std::to_array<std::uint64_t>(
    {50, 100, 250, 500, 1000, 2500, 5000, 10'000, 50'000, 100'000, 250'000, 500'000, 1'000'000});
inline constexpr auto handling_bounds_us =
    std::to_array<std::uint64_t>({100, 250, 500, 1000, 2500, 5000, 10'000, 25'000, 50'000});

struct duration_stats {
  /// Not cumulative, with one more than there are bounds. Empty before any worker has started.
  std::vector<std::uint64_t> counts;
  std::uint64_t sum_us = 0;
};

struct request_stats {
  duration_stats queue_wait;
  duration_stats handling;
  std::uint64_t timed_out = 0;
  std::uint64_t cut_by_shutdown = 0;
  std::uint64_t abandoned = 0;
  std::uint64_t slow = 0;
};

struct worker_stats {
  std::size_t index = 0;
  std::size_t jobs = 0;
  std::uint64_t jobs_begun = 0;
  std::uint64_t memory_bytes = 0;
  double uptime_seconds = 0;
  double request_age_seconds = 0;
  double lag_seconds = 0;
};

struct opcache_stats {
  bool enabled = false;
  bool is_full = false;
  double used_bytes = 0;
  double free_bytes = 0;
  double wasted_bytes = 0;
  double scripts = 0;
  double hits = 0;
  double misses = 0;
  double restarts = 0;
};

struct pool_stats {
  /// Threads that have booted and take work.
  std::size_t workers = 0;
  /// Of those, the ones with a request or task under way.
  std::size_t busy = 0;
  std::size_t queue_depth = 0;
  std::uint64_t spawned = 0;
  std::uint64_t retired = 0;
  std::uint64_t wasted_waits = 0;
  std::map<std::string, std::uint64_t> recycled_by_reason{};
  /// By index and kind.
  std::map<std::pair<std::size_t, std::string>, std::uint64_t> times_stuck{};
  /// Threads that were parked, by the name of the signal, or `stuck`.
  std::map<std::string, std::uint64_t> faults{};
  /// By index.
  std::map<std::size_t, std::uint64_t> long_running{};
  /// A worker is stuck that may not be replaced.
  bool is_stalled = false;
  /// Of past workers too.
  request_stats totals{};
  /// Those that take work.
  std::vector<worker_stats> each{};
};

struct task_stats {
  std::uint64_t dispatched = 0;
  std::uint64_t completed = 0;
  std::uint64_t failed = 0;
  std::uint64_t cancelled = 0;
  std::uint64_t rejected = 0;
  std::uint64_t stranded = 0;
  std::uint64_t boot_failed = 0;
  std::uint64_t output_discarded_bytes = 0;
  std::size_t in_flight = 0;
};

struct executor_stats {
  std::uint64_t concurrency = 0;
  std::uint64_t active = 0;
  std::uint64_t queued = 0;
  std::uint64_t finished = 0;
  std::uint64_t rejected = 0;
};

struct queue_stats {
  std::string name;
  /// Ready, delayed, running and dead, on all hosts.
  std::array<std::uint64_t, 4> jobs{};
  double oldest_seconds = 0;
  std::size_t concurrency = 0;
  std::uint64_t pushed = 0;
  std::uint64_t done = 0;
  std::uint64_t failed = 0;
  std::uint64_t buried = 0;
  bool is_store_up = true;
};

struct schedule_stats {
  std::string name;
  /// Seconds since 1970, or 0 if it depends on a run's end.
  double next_run = 0;
  std::uint64_t runs = 0;
  std::uint64_t skipped = 0;
};

struct service_stats {
  std::string name;
  std::size_t replicas = 0;
  std::size_t running = 0;
  std::uint64_t failures = 0;
};

struct socket_stats {
  std::size_t sockets = 0;
  std::size_t streams = 0;
  std::uint64_t published = 0;
  std::uint64_t slow_clients = 0;
};

struct span_stats {
  std::uint64_t exported = 0;
  std::uint64_t dropped = 0;
  std::uint64_t failed_exports = 0;
};

struct runtime_stats {
  pool_stats requests;
  pool_stats async;
  task_stats tasks;
  std::map<std::string, executor_stats> executors;
  opcache_stats opcache;
  socket_stats sockets{};
  span_stats spans{};
  std::vector<queue_stats> queues{};
  std::vector<schedule_stats> schedules{};
  std::vector<service_stats> services{};
  /// Of the threads of jobs and services together.
  std::map<std::string, std::uint64_t> background_faults{};
};

} // namespace troupe
