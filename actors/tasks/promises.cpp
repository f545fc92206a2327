#include "actors/tasks/promises.hpp"

#include "actors/tasks/task_pool.hpp"
#include "actors/workers/worker.hpp"

#include <algorithm>

namespace troupe {

promises& promises::of_this_thread() {
  thread_local promises own;
  return own;
}

std::optional<promise_id> promises::dispatch(coroutine& owner, std::unique_ptr<task_call> call) {
  auto& home = owner.home();
  auto& tasks = home.common().tasks;
  const auto id = ++last_id_;
  auto& made = held_[id];
  made.id = id;
  made.from_boot = home.kind() == role::request && home.is_booting();
  made.work =
      std::make_shared<task>(tasks, std::move(call), made.outcome.ask(),
                             made.from_boot ? home.weak_from_this() : std::weak_ptr<worker>{});
  made.work->count_in(owner.children().empty()
                          ? std::make_shared<std::atomic<std::size_t>>()
                          : static_cast<promise&>(owner.children().back()).work->total_bytes());
  if (!tasks.submit(made.work)) {
    held_.erase(id);
    return std::nullopt;
  }
  owner.children().push_back(made);
  return id;
}

std::size_t promises::bytes_held_by(coroutine& owner) noexcept {
  if (owner.children().empty())
    return 0;
  return *static_cast<const promise&>(owner.children().back()).work->total_bytes();
}

await_report promises::await(coroutine& waiter, std::span<const promise_id> ids, await_rule rule,
                             instant deadline) {
  promise_list open;
  await_report report{.unknown = claim(waiter, ids, open)};
  if (!report.unknown) {
    const waiting_on shown{waiter, [&] {
                             holder_list tasks;
                             for (const auto* each : open)
                               if (each && !each->outcome.ready())
                                 tasks.push_back(each->work.get());
                             return tasks;
                           }};
    if (rule == await_rule::all)
      take_in_order(waiter, open, deadline, report);
    else
      take_as_settled(waiter, open, rule, deadline, report);
  }

  const bool abandoned =
      !report.unknown && (rule == await_rule::all || report.end != wait_end::ready);
  for (auto* left : open) {
    left->waiter = nullptr;
    left->outcome.unwatch();
    // A request that is cut short must not take its worker's consumer along.
    if (abandoned && (!left->from_boot || report.end != wait_end::interrupted)) {
      report.cancelled.push_back(left->id);
      cancel(*left);
    } else if (!left->is_linked()) {
      waiter.children().push_back(*left);
    }
  }
  return report;
}

std::optional<promise_id> promises::claim(coroutine& waiter, std::span<const promise_id> ids,
                                          promise_list& claimed) {
  claimed.reserve(ids.size());
  for (const auto id : ids) {
    const auto found = held_.find(id);
    if (found == held_.end() || (found->second.waiter && found->second.waiter != &waiter))
      return id;
    if (!std::exchange(found->second.waiter, &waiter))
      claimed.push_back(&found->second);
  }
  return std::nullopt;
}

void promises::take_in_order(coroutine& waiter, promise_list& open, instant deadline,
                             await_report& report) {
  for (auto*& next : open) {
    report.end = waiter.wait_for(next->outcome, deadline);
    if (report.end != wait_end::ready || !take(next, report))
      break;
  }
  std::erase(open, nullptr);
}

void promises::take_as_settled(coroutine& waiter, promise_list& open, await_rule rule,
                               instant deadline, await_report& report) {
  const auto is_ready = [](const promise* each) { return each->outcome.ready(); };
  for (auto* each : open)
    each->outcome.watch(waiter);

  for (bool won = false; !won && !open.empty(); std::erase(open, nullptr)) {
    report.end =
        waiter.wait_for_peer([&] { return std::ranges::any_of(open, is_ready); }, deadline);
    if (report.end != wait_end::ready)
      return;

    std::vector<promise**> settled;
    for (auto*& each : open)
      if (is_ready(each))
        settled.push_back(&each);
    std::ranges::sort(settled, {}, [](promise** each) { return (*each)->outcome.get().rank; });
    won = std::ranges::any_of(
        settled, [&](promise** each) { return take(*each, report) || rule == await_rule::race; });
  }
}

/// Returns whether the task gave a result.
bool promises::take(promise*& settled, await_report& report) {
  settled->work->mark_observed();
  report.taken.push_back({settled->id, std::move(settled->outcome.get())});
  settled = nullptr;
  held_.erase(report.taken.back().id);
  return report.taken.back().outcome.what == task_outcome::kind::returned;
}

void promises::cancel(promise& unwanted) {
  unwanted.work->cancel();
  held_.erase(promise_id{unwanted.id});
}

// Boot tasks end as they do when their worker is replaced.
void promises::abandon_all() {
  for (auto& [id, each] : held_)
    each.from_boot ? each.work->mark_replaced() : each.work->cancel();
}

void promises::withdraw_if_queued(promise_id id) {
  if (const auto found = held_.find(id); found != held_.end())
    found->second.work->withdraw();
}

void promises::promise::parent_ended() {
  // One that another coroutine awaits becomes that coroutine's.
  if (!waiter)
    of_this_thread().cancel(*this);
}

void promises::outlive_those_of(coroutine& owner) {
  for (auto& each : owner.children())
    if (owner.wait_for(static_cast<promise&>(each).outcome, never) != wait_end::ready)
      return;
}

} // namespace troupe
