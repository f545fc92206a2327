#include "actors/executors/executor_limits.hpp"

namespace troupe {

using counts = executor_totals::counts;

counts& executor_totals::of(const std::string& name) {
  const std::scoped_lock lock{mutex_};
  return by_name_[name];
}

std::map<std::string, executor_stats> executor_totals::stats() const {
  std::map<std::string, executor_stats> now;
  const std::scoped_lock lock{mutex_};
  for (const auto& [name, each] : by_name_)
    now[name] = {each.concurrency.get(), each.active.get(), each.queued.get(), each.finished.get(),
                 each.rejected.get()};
  return now;
}

void slots::limit(std::size_t concurrency, std::size_t queue_capacity) noexcept {
  concurrency_ = concurrency;
  queue_capacity_ = queue_capacity;
}

void slots::report_to(counts* totals) noexcept {
  for (const auto& [whose, sign] : {std::pair{std::exchange(totals_, totals), -1}, {totals, 1}})
    if (whose) {
      whose->concurrency.add(concurrency_ == unlimited ? 0 : sign * concurrency_);
      whose->active.add(sign * active_);
      whose->queued.add(sign * queued_);
    }
}

// Somebody waits only while all slots are taken, so this overtakes nobody.
bool slots::try_take() noexcept {
  if (active_ >= concurrency_)
    return false;
  change(active_, &counts::active, 1);
  return true;
}

slots::ticket slots::enqueue(std::function<void()> granted) {
  change(queued_, &counts::queued, 1);
  return queue_.insert(queue_.end(), {std::move(granted), true});
}

void slots::withdraw(ticket place) {
  if (place->is_task)
    change(queued_, &counts::queued, -1);
  queue_.erase(place);
}

bool slots::wait_and_take(coroutine& caller) {
  bool has_slot = try_take();
  if (has_slot)
    return true;
  const auto grant = [&] {
    has_slot = true;
    caller.wake();
  };
  const auto place = queue_.insert(queue_.end(), {grant, false});
  if (caller.wait_for_peer([&] { return has_slot; }, never) != wait_end::ready)
    withdraw(place);
  return has_slot;
}

void slots::give_back() {
  if (!queue_.empty()) {
    const auto granted = std::move(queue_.front().granted);
    withdraw(queue_.begin());
    return granted();
  }
  change(active_, &counts::active, -1);
  if (active_ == 0)
    for (auto* each : idle_waiters_)
      each->wake();
}

void slots::count_end() noexcept {
  if (totals_)
    totals_->finished.add();
}

void slots::count_rejection() noexcept {
  if (totals_)
    totals_->rejected.add();
}

wait_end slots::wait_until_idle(coroutine& caller, instant deadline) {
  idle_waiters_.push_back(&caller);
  const auto end = caller.wait_for_peer([this] { return active_ == 0; }, deadline);
  std::erase(idle_waiters_, &caller);
  return end;
}

void slots::change(std::size_t& count, spread_counter counts::*total, int by) noexcept {
  count += by;
  if (totals_)
    (totals_->*total).add(by);
}

} // namespace troupe
