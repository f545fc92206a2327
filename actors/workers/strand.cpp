#include "actors/workers/strand.hpp"

#include "actors/workers/pool.hpp"

#include <algorithm>

namespace troupe {
namespace {

constexpr auto shield_time = 100ms;

/// A strand whose budget is nearly gone may yet wait long for a query.
constexpr auto shortest_time_check = 20ms;

} // namespace

strand::strand(worker& home) : home_{home}, loop_{home.events()} {
  home_.enrol(*this);
}

strand::~strand() {
  home_.held_promises().cancel_those_of(*this);
}

void strand::interrupt(interruption reason) noexcept {
  pending_ = std::max(pending_, reason);
  wake();
}

void strand::relieve() {
  relieved_ = true;
  promises::relieve_those_of(*this);
  wake();
}

interruption strand::take_interruption() noexcept {
  shielded_ = false;
  shielded_until_ = {};
  return std::exchange(pending_, interruption::none);
}

interruption strand::take_interruption_if_due() {
  if (!is_interrupted())
    return interruption::none;
  const auto now = deadline_clock::now();
  if (shielded_ && shielded_until_ == instant{})
    shielded_until_ = now + shield_time;
  if (now >= shielded_until_)
    return take_interruption();
  home_.nudge_at(shielded_until_);
  return interruption::none;
}

void strand::limit_time(std::chrono::seconds limit) {
  if (pending_ == interruption::time_limit)
    pending_ = interruption::none;
  budget_.restart(limit);
  check_time();
}

void strand::set_deadline(instant when) {
  deadline_ = when;
  check_time();
}

void strand::allow_only(deadline_clock::duration span) {
  deadline_ = deadline_after(span);
  limit_time(0s);
}

void strand::check_time() {
  const auto spent_at = budget_.earliest_end();
  const auto now = deadline_clock::now();
  if (std::min(spent_at, deadline_) <= now) {
    next_time_check_ = never;
    time_check_.cancel();
    return interrupt(interruption::time_limit);
  }
  next_time_check_ = std::min(std::max(spent_at, now + shortest_time_check), deadline_);
  time_check_.set(next_time_check_, [this] { check_time(); });
  home_.nudge_at(next_time_check_);
}

void strand::pause() {
  home_.run_once();
}

bool strand::is_alone() const noexcept {
  return home_.ready_.empty() && home_.team_.jobs().depth() == 0;
}

void strand::count_peer_wait(int change) noexcept {
  home_.count_peer_wait(change);
}

} // namespace troupe
