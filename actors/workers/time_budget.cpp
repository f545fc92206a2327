#include "actors/workers/time_budget.hpp"

#include <ctime>
#include <utility>

namespace troupe {
namespace {

std::chrono::nanoseconds read(clockid_t clock) noexcept {
  timespec now{};
  clock_gettime(clock, &now);
  return std::chrono::seconds{now.tv_sec} + std::chrono::nanoseconds{now.tv_nsec};
}

/// A reading is a system call, so there is at most one for each tick of the kernel's clock. A short
/// run is then charged either nothing or a whole tick, which evens out.
std::chrono::nanoseconds processor_time() noexcept {
  thread_local std::chrono::nanoseconds tick{};
  thread_local std::chrono::nanoseconds used{};
  if (const auto now = read(CLOCK_MONOTONIC_COARSE); std::exchange(tick, now) != now)
    used = read(CLOCK_THREAD_CPUTIME_ID);
  return used;
}

} // namespace

void time_budget::restart(std::chrono::seconds limit) noexcept {
  *this = {};
  if (limit > 0s && deadline_after(limit) != never)
    left_ = limit;
  set_running(true);
}

void time_budget::set_running(bool is_running) noexcept {
  if (!left_)
    return;
  const auto now = processor_time();
  *left_ -= now - running_since_.value_or(now);
  running_since_ = is_running ? std::optional{now} : std::nullopt;
}

void time_budget::set_waiting(bool is_waiting) noexcept {
  if (!left_)
    return;
  const auto now = deadline_clock::now();
  *left_ -= now - waiting_since_.value_or(now);
  waiting_since_ = is_waiting ? std::optional{now} : std::nullopt;
}

instant time_budget::earliest_end() noexcept {
  if (!left_)
    return never;
  if (running_since_)
    set_running(true);
  if (waiting_since_)
    set_waiting(true);
  return deadline_clock::now() + *left_;
}

} // namespace troupe
