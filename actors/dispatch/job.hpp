/// Work that waits at a dispatcher until a worker can start it: a request or a task.
/// Thread: any. A job is either started once or refused once.
#pragma once

#include <chrono>
#include <list>
#include <memory>
#include <optional>

namespace troupe {

enum class refusal {
  queue_full,
  wait_timeout,
  shutting_down,
  /// No worker is running, because none could boot.
  pool_unavailable,
  /// Whoever submitted the job took it back.
  withdrawn,
};

class job {
public:
  job() = default;
  job(const job&) = delete;
  job& operator=(const job&) = delete;
  virtual ~job() = default;

  /// The job will never run. Called on any thread, perhaps inside the call that submitted it.
  virtual void refuse(refusal reason) noexcept = 0;

  /// The thread that was running it has faulted. It may have ended first. Called on another thread.
  virtual void lose() noexcept = 0;

  /// How long it was queued, if its queue keeps time.
  [[nodiscard]] auto waited() const noexcept { return waited_; }

private:
  friend class dispatcher;

  std::chrono::steady_clock::time_point queued_at_;
  std::chrono::steady_clock::duration waited_{};
  std::optional<std::list<std::shared_ptr<job>>::iterator> place_;
};

} // namespace troupe
