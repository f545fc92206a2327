#include "actors/shared/fiber_lock.hpp"

#include <spdlog/spdlog.h>

namespace troupe::shared {

class fiber_lock::state {
public:
  explicit state(std::shared_ptr<account> holdings) : account_{std::move(holdings)} {}

  void handle(acquire asked) {
    if (!holder_)
      return grant(std::move(asked));
    if (holder_->coroutine == asked.who.coroutine && holder_->fiber == asked.who.fiber)
      return asked.respond(status::reentry);
    ++seen_.contended;
    if (asked.wait == patience::none)
      return asked.respond(status::would_wait);
    if (graph().begin_wait(asked.who.coroutine, this, holder_->coroutine))
      return waiters_.push(std::move(asked));
    report_cycle(asked.who);
    asked.respond(status::cycle);
  }

  void handle(withdrawal which) {
    if (auto waiter = waiters_.withdraw(which))
      reject(std::move(*waiter), status::withdrawn);
  }

  void handle(unlock asked) {
    while (asked.next == then::dismiss_waiters && !waiters_.empty())
      reject(waiters_.pop(), status::dismissed);
    holder_.reset();
    if (!waiters_.empty()) {
      auto next = waiters_.pop();
      graph().end_wait(next.who.coroutine, next.who.coroutine);
      grant(std::move(next));
    }
    asked.respond(true);
  }

  void handle(get_condition asked) {
    auto now = seen_;
    now.waiters = waiters_.size();
    if (holder_)
      now.held_by = holder_->thread;
    asked.respond(now);
  }

private:
  wait_graph& graph() noexcept { return account_->totals().waits; }

  void grant(acquire asked) {
    holder_ = asked.who;
    ++seen_.acquires;
    seen_.last_acquire_ms = std::chrono::system_clock::now().time_since_epoch() / 1ms;
    asked.respond(status::taken);
  }

  void reject(acquire waiter, status why) {
    graph().end_wait(waiter.who.coroutine, holder_.value_or(lock_holder{}).coroutine);
    waiter.respond(why);
  }

  void report_cycle(const lock_holder& refused) {
    auto& totals = account_->totals();
    ++totals.deadlocks;
    if (totals.logs_deadlocks)
      spdlog::warn("broke a lock cycle: event=shared.deadlock_detected id={} start_thread={} "
                   "holder_thread={}",
                   account_->id(), refused.thread.text(),
                   holder_.value_or(lock_holder{}).thread.text());
  }

  std::shared_ptr<account> account_;
  std::optional<lock_holder> holder_;
  waiters<acquire> waiters_;
  condition seen_;
};

fiber_lock::fiber_lock(const std::shared_ptr<account>& holdings)
    : actor_{std::in_place, holdings} {}

void fiber_lock::tell(message&& what) const {
  actor_.send(std::move(what));
}

void fiber_lock::release(then next) const {
  answer<bool> done;
  actor_.send(unlock{next, done.ask()});
  std::ignore = done.get();
}

fiber_lock::condition fiber_lock::inspect() const {
  answer<condition> pending;
  actor_.send(get_condition{pending.ask()});
  return pending.get();
}

} // namespace troupe::shared
