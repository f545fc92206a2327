/// A worker, as its dispatcher sees it.
/// Thread: any.
#pragma once

#include "actors/dispatch/job.hpp"

#include <atomic>
#include <cstddef>
#include <memory>
#include <utility>

namespace troupe {

class job_runner {
public:
  virtual ~job_runner() = default;

  /// Takes the vacancy that it offered, unless it has got busy since. After true, the dispatcher
  /// must `assign` a job.
  [[nodiscard]] bool claim() noexcept { return vacant_.exchange(false); }
  virtual void assign(std::shared_ptr<job> work) = 0;

  /// How many it is running.
  [[nodiscard]] std::size_t jobs() const noexcept { return jobs_.load(std::memory_order_relaxed); }

  /// Less is better. A socket takes none of its capacity, but its messages will take time.
  [[nodiscard]] std::pair<std::size_t, std::size_t> load() const noexcept {
    return {jobs(), sockets_.load(std::memory_order_relaxed)};
  }

protected:
  std::atomic<std::size_t> sockets_ = 0;
  std::atomic<std::size_t> jobs_ = 0;
  std::atomic<bool> vacant_ = false;
};

} // namespace troupe
