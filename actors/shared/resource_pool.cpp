#include "actors/shared/resource_pool.hpp"

#include <algorithm>
#include <unordered_set>

namespace troupe::shared {

/// Between messages, somebody waits only while the pool is full, and a slot is idle only while
/// each waiter can count on a slot that is being evicted. So a newcomer that is served at once
/// takes nothing from them.
class resource_pool::state {
public:
  state(entry_id id, std::size_t max_size) : id_{id} { now_.max_size = max_size; }

  template <class Message>
  void handle(Message&& what) {
    on(std::forward<Message>(what));
    serve_waiters();
  }

private:
  struct idle_slot {
    slot_id slot;
    instant since;
  };

  struct share {
    /// The oldest first.
    std::deque<idle_slot> idle;
    std::unordered_set<slot_id> in_use;
    std::unordered_set<slot_id> evicting;
  };

  struct waiter : acquire {
    instant since;
  };

  void on(const join& asked) { shares_.try_emplace(asked.who); }

  void on(const leave& asked) {
    if (const auto gone = shares_.extract(asked.who)) {
      now_.in_use -= gone.mapped().in_use.size();
      now_.idle -= gone.mapped().idle.size();
      evicting_ -= gone.mapped().evicting.size();
      count(eviction::shutdown) += gone.mapped().idle.size();
    }
  }

  void on(acquire&& asked) {
    if (closed_)
      return finish(asked, {status::closed});
    if (const auto found = find_slot(asked.who))
      return finish(asked, *found);
    if (asked.wait == wait_mode::immediate)
      return finish(asked, {status::saturated});
    waiters_.push({std::move(asked), deadline_clock::now()});
  }

  void on(withdrawal which) {
    if (auto gone = waiters_.withdraw(which))
      finish_wait(std::move(*gone), {status::withdrawn});
  }

  void on(const put_back& asked) {
    const auto found = shares_.find(asked.who);
    if (found == shares_.end() || found->second.in_use.erase(asked.slot) == 0)
      return;
    found->second.idle.push_back({asked.slot, deadline_clock::now()});
    --now_.in_use;
    ++now_.idle;
  }

  void on(const drop& asked) {
    if (const auto found = shares_.find(asked.who); found != shares_.end()) {
      now_.in_use -= found->second.in_use.erase(asked.slot);
      evicting_ -= found->second.evicting.erase(asked.slot);
    }
  }

  void on(evict&& asked) {
    const auto found = shares_.find(asked.who);
    if (found == shares_.end() || (closed_ && asked.reason == eviction::idle_timeout))
      return asked.respond({});
    auto& own = found->second;
    evicted outcome;
    while (!own.idle.empty() && own.idle.front().since <= asked.idle_since)
      outcome.slots.push_back(evict_oldest(own, asked.reason));
    if (!own.idle.empty())
      outcome.oldest_left = own.idle.front().since;
    asked.respond(std::move(outcome));
  }

  void on(close /*asked*/) {
    closed_ = true;
    while (!waiters_.empty())
      finish_wait(waiters_.pop(), {status::closed});
  }

  void on(end /*asked*/) {
    for (const auto& [who, own] : shares_)
      who->give({id_});
  }

  void on(get_condition&& asked) {
    auto seen = now_;
    seen.waiting = waiters_.size();
    for (const auto& [who, own] : shares_)
      if (!own.idle.empty())
        seen.idle_by_thread[who->name().text()] += std::ssize(own.idle);
    asked.respond(std::move(seen));
  }

  /// The newest idle slot goes first, so that those that are not needed can expire.
  std::optional<grant> find_slot(const owner& who) {
    auto& own = shares_[who];
    grant found{status::ok};
    if (!own.idle.empty()) {
      found.slot = own.idle.back().slot;
      own.idle.pop_back();
      --now_.idle;
    } else if (now_.in_use + now_.idle + evicting_ < now_.max_size) {
      found = {status::ok, ++last_slot_, true};
    } else {
      return std::nullopt;
    }
    own.in_use.insert(found.slot);
    ++now_.in_use;
    return found;
  }

  void serve_waiters() {
    while (!waiters_.empty()) {
      const auto found = find_slot(waiters_.front().who);
      if (!found)
        break;
      finish_wait(waiters_.pop(), *found);
    }
    while (evicting_ < waiters_.size() && now_.idle > 0) {
      auto& [who, own] = *std::ranges::min_element(shares_, {}, [](const auto& each) {
        return each.second.idle.empty() ? never : each.second.idle.front().since;
      });
      who->give({id_, evict_oldest(own, eviction::make_room)});
    }
  }

  slot_id evict_oldest(share& own, eviction reason) {
    const auto slot = own.idle.front().slot;
    own.idle.pop_front();
    own.evicting.insert(slot);
    --now_.idle;
    ++evicting_;
    ++count(reason);
    return slot;
  }

  std::uint64_t& count(eviction reason) {
    return now_.evictions.at(static_cast<std::size_t>(reason));
  }

  void finish_wait(waiter asker, grant outcome) {
    finish(asker, outcome, (deadline_clock::now() - asker.since) / 1.0s);
  }

  void finish(acquire& asked, grant outcome, double seconds = 0) {
    ++now_.acquires.at(static_cast<std::size_t>(outcome.end));
    ++now_.waits.at(std::ranges::lower_bound(wait_bounds, seconds) - wait_bounds.begin());
    now_.seconds_waited += seconds;
    asked.respond(outcome);
  }

  entry_id id_;
  condition now_;
  std::size_t evicting_ = 0;
  slot_id last_slot_ = 0;
  bool closed_ = false;
  std::unordered_map<owner, share> shares_;
  waiters<waiter> waiters_;
};

resource_pool::resource_pool(const std::shared_ptr<account>& holdings, std::size_t max_size,
                             std::chrono::milliseconds idle_timeout)
    : entry{entry_type::pool, holdings}, max_size_{max_size},
      idle_timeout_{idle_timeout}, actor_{std::in_place, holdings->id(), max_size} {}

resource_pool::~resource_pool() {
  actor_.send(end{});
}

void resource_pool::tell(message&& what) {
  if (std::holds_alternative<acquire>(what))
    count_op();
  actor_.send(std::move(what));
}

resource_pool::condition resource_pool::inspect() const {
  answer<condition> pending;
  actor_.send(get_condition{pending.ask()});
  return std::move(pending.get());
}

std::shared_ptr<pool_callbacks> resource_pool::callbacks() const {
  const std::lock_guard guard{callbacks_mutex_};
  return callbacks_;
}

void resource_pool::set_callbacks(std::shared_ptr<pool_callbacks> next) {
  const std::lock_guard guard{callbacks_mutex_};
  callbacks_.swap(next);
}

void resource_pool::shut_down() {
  actor_.send(close{});
}

report resource_pool::describe() const {
  const auto now = inspect();
  const auto whole = [](std::size_t number) { return static_cast<std::int64_t>(number); };
  report made{{{"max_size", whole(now.max_size)},
               {"count", whole(now.in_use + now.idle)},
               {"in_use", whole(now.in_use)},
               {"idle", whole(now.idle)},
               {"waiting", whole(now.waiting)},
               {"idle_by_thread", now.idle_by_thread},
               {"rebalance_strategy", std::string{"make_room"}}}};

  using enum measurement::kind;
  const auto real = [](std::uint64_t number) { return static_cast<double>(number); };
  auto& series = made.measurements;
  series = {{"pool_count", "Slots, in use or idle.", gauge, real(now.in_use + now.idle)},
            {"pool_in_use", "Slots that are in use.", gauge, real(now.in_use)},
            {"pool_idle", "Slots that are idle.", gauge, real(now.idle)},
            {"pool_waiting", "Fibers that wait for a slot.", gauge, real(now.waiting)}};
  for (std::size_t at = 0; const auto* result : {"ok", "timeout", "closed", "saturated"})
    series.push_back({"pool_acquire_total", "Calls for a slot, by how they ended.", counter,
                      real(now.acquires.at(at++)), "result", result});
  for (std::size_t at = 0; const auto* reason : {"idle_timeout", "evict", "shutdown", "make_room"})
    series.push_back({"pool_evicted_total", "Idle slots that were given up.", counter,
                      real(now.evictions.at(at++)), "reason", reason});
  series.push_back({.name = "pool_wait_seconds",
                    .help = "How long calls waited for a slot.",
                    .what = histogram,
                    .number = now.seconds_waited,
                    .bounds = {wait_bounds.begin(), wait_bounds.end()},
                    .counts = {now.waits.begin(), now.waits.end()}});
  return made;
}

} // namespace troupe::shared
