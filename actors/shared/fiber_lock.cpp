#include "actors/shared/fiber_lock.hpp"

#include <spdlog/spdlog.h>

namespace troupe::shared {

class fiber_lock::state {
public:
  struct unlock {
    then next;
    reply<bool> respond;
  };

  explicit state(std::shared_ptr<account> holdings) : account_{std::move(holdings)} {}

  void handle(acquire asked) {
    if (!holder_)
      return grant(std::move(asked));
    if (holder_->strand == asked.who.strand && holder_->fiber == asked.who.fiber)
      return asked.respond(status::reentry);
    ++seen_.contended;
    if (asked.wait == patience::none)
      return asked.respond(status::would_wait);
    if (graph().begin_wait(asked.who.strand, this, holder_->strand))
      return waiters_.push(std::move(asked));
    report_cycle(asked.who);
    asked.respond(status::cycle);
  }

  void handle(withdrawal which) {
    if (auto waiter = waiters_.withdraw(which))
      turn_away(std::move(*waiter), status::withdrawn);
  }

  void handle(unlock asked) {
    while (asked.next == then::dismiss_waiters && !waiters_.empty())
      turn_away(waiters_.pop(), status::dismissed);
    holder_.reset();
    if (!waiters_.empty()) {
      auto next = waiters_.pop();
      graph().end_wait(next.who.strand, next.who.strand);
      grant(std::move(next));
    }
    asked.respond(true);
  }

  void handle(reply<condition> respond) {
    auto now = seen_;
    now.waiters = waiters_.size();
    if (holder_)
      now.held_by = holder_->thread;
    respond(now);
  }

private:
  wait_graph& graph() noexcept { return account_->books().waits; }

  void grant(acquire asked) {
    holder_ = asked.who;
    ++seen_.acquires;
    seen_.last_acquire_ms = std::chrono::system_clock::now().time_since_epoch() / 1ms;
    asked.respond(status::taken);
  }

  void turn_away(acquire waiter, status why) {
    graph().end_wait(waiter.who.strand, holder_.value_or(party{}).strand);
    waiter.respond(why);
  }

  void report_cycle(const party& refused) {
    auto& books = account_->books();
    ++books.deadlocks;
    if (books.logs_deadlocks)
      spdlog::warn("broke a lock cycle: event=shared.deadlock_detected id={} start_thread={} "
                   "holder_thread={}",
                   account_->id(), refused.thread.text(), holder_.value_or(party{}).thread.text());
  }

  std::shared_ptr<account> account_;
  std::optional<party> holder_;
  waiters<acquire> waiters_;
  condition seen_;
};

fiber_lock::fiber_lock(const std::shared_ptr<account>& holdings)
    : actor_{std::in_place, holdings} {}

void fiber_lock::tell(acquire asked) const {
  actor_.send(std::move(asked));
}

void fiber_lock::tell(withdrawal which) const {
  actor_.send(which);
}

void fiber_lock::release(then next) const {
  answer<bool> done;
  actor_.send(state::unlock{next, done.ask()});
  std::ignore = done.get();
}

fiber_lock::condition fiber_lock::inspect() const {
  answer<condition> pending;
  actor_.send(pending.ask());
  return pending.get();
}

} // namespace troupe::shared
