#include "actors/workers/coroutine.hpp"

#include "actors/workers/worker_pool.hpp"

#include <algorithm>

namespace troupe {
namespace {

constexpr auto shield_time = 100ms;

/// A coroutine whose budget is nearly gone may yet wait long for a query.
constexpr auto shortest_time_check = 20ms;

} // namespace

coroutine::coroutine(worker& home) : home_{home}, loop_{home.events()} {
  home_.add(*this);
}

coroutine::~coroutine() {
  while (!children_.empty()) {
    auto& next = children_.front();
    children_.pop_front();
    next.parent_ended();
  }
}

void coroutine::interrupt(interruption reason) noexcept {
  pending_ = std::max(pending_, reason);
  wake();
}

void coroutine::mark_replaced() {
  is_replaced_ = true;
  for (auto& each : children_)
    each.parent_replaced();
  wake();
}

interruption coroutine::take_interruption() noexcept {
  shielded_ = false;
  shielded_until_ = {};
  return std::exchange(pending_, interruption::none);
}

interruption coroutine::take_interruption_if_due() {
  if (!is_interrupted())
    return interruption::none;
  const auto now = deadline_clock::now();
  if (shielded_ && shielded_until_ == instant{})
    shielded_until_ = now + shield_time;
  if (now >= shielded_until_)
    return take_interruption();
  home_.request_poll_at(shielded_until_);
  return interruption::none;
}

void coroutine::limit_time(std::chrono::seconds limit) {
  if (pending_ == interruption::time_limit)
    pending_ = interruption::none;
  budget_.restart(limit);
  publish_limits();
  check_time();
}

void coroutine::set_deadline(instant when) {
  deadline_ = when;
  publish_limits();
  check_time();
}

void coroutine::allow_only(deadline_clock::duration span) {
  deadline_ = deadline_after(span);
  limit_time(0s);
}

void coroutine::set_running(bool is_running) noexcept {
  budget_.set_running(is_running);
  if (is_running)
    return publish_limits();
  home_.metrics().deadline.store(never, std::memory_order_relaxed);
  home_.metrics().processor_limit.store(std::chrono::nanoseconds::max(), std::memory_order_relaxed);
}

void coroutine::publish_limits() noexcept {
  home_.metrics().deadline.store(deadline_, std::memory_order_relaxed);
  home_.metrics().processor_limit.store(budget_.processor_limit(), std::memory_order_relaxed);
}

void coroutine::check_time() {
  const auto spent_at = budget_.earliest_end();
  const auto now = deadline_clock::now();
  if (std::min(spent_at, deadline_) <= now) {
    next_time_check_ = never;
    time_check_.cancel();
    return interrupt(interruption::time_limit);
  }
  next_time_check_ = std::min(std::max(spent_at, now + shortest_time_check), deadline_);
  time_check_.set(next_time_check_, [this] { check_time(); });
  home_.request_poll_at(next_time_check_);
}

void coroutine::pause() {
  home_.run_once();
}

bool coroutine::is_alone() const noexcept {
  return home_.ready_.empty() && home_.pool_.jobs().depth() == 0;
}

void coroutine::count_peer_wait(int change) noexcept {
  home_.count_peer_wait(change);
}

} // namespace troupe
