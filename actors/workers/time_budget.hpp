/// What is left of a `max_execution_time`. It counts processor time, as FPM does, and the waits
/// that FPM does not have. So a slow query never uses it up, and a wait for a channel is never
/// endless.
/// Thread: its coroutine's.
#pragma once

#include "actors/core/clock.hpp"

#include <optional>

namespace troupe {

class time_budget {
public:
  /// Zero or less is no limit. The coroutine must be running.
  void restart(std::chrono::seconds limit) noexcept;

  /// Whether the thread's processor time is the coroutine's from now on.
  void set_running(bool is_running) noexcept;

  /// Whether it is in a wait that counts.
  void set_waiting(bool is_waiting) noexcept;

  /// When it would run out if it were spent without a pause. It may be past.
  [[nodiscard]] instant earliest_end() noexcept;

  /// While it runs: the reading of the thread's processor clock at which it runs out.
  [[nodiscard]] std::chrono::nanoseconds processor_limit() const noexcept {
    return running_since_ ? *running_since_ + *left_ : std::chrono::nanoseconds::max();
  }

private:
  using span = deadline_clock::duration;

  std::optional<span> left_;
  std::optional<span> running_since_;
  std::optional<instant> waiting_since_;
};

} // namespace troupe
