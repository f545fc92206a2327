#include "actors/shared/fiber_lock.hpp"

#include <spdlog/spdlog.h>

namespace troupe::shared {

class fiber_lock::state {
public:
  explicit state(std::shared_ptr<account> holdings) : account_{std::move(holdings)} {}

  template <class Message>
  void handle(Message&& what) {
    route_.deliver(std::forward<Message>(what),
                   [this]<class Own>(Own&& own) { this->on(std::forward<Own>(own)); });
  }

private:
  void on(acquire&& asked) {
    if (seen_.now.is_final)
      return asked.respond({status::dismissed});
    if (!holder_)
      return hand_to(std::move(asked));
    if (holder_->coroutine == asked.who.coroutine && holder_->fiber == asked.who.fiber)
      return asked.respond({status::reentry});
    ++seen_.contended;
    if (asked.wait == wait_mode::immediate)
      return asked.respond({status::would_wait});
    if (graph().begin_wait(asked.who.coroutine, this, holder_->coroutine))
      return waiters_.push(std::move(asked));
    report_cycle(asked.who);
    asked.respond({status::cycle});
  }

  void on(withdrawal which) {
    if (auto waiter = waiters_.withdraw(which))
      stop_waiting(std::move(*waiter)).respond({status::withdrawn});
  }

  void on(unlock&& asked) {
    if (auto refused = asked.next ? write(std::move(*asked.next)) : std::nullopt)
      return asked.respond(std::move(refused));
    while (seen_.now.is_final && !waiters_.empty())
      stop_waiting(waiters_.pop()).respond({status::dismissed});
    holder_.reset();
    if (!waiters_.empty()) {
      auto next = waiters_.pop();
      graph().end_wait(next.who.coroutine, next.who.coroutine);
      hand_to(std::move(next));
    }
    asked.respond(std::nullopt);
  }

  void on(write_if_free&& asked) {
    if (holder_ || seen_.now.is_final)
      asked.respond(false);
    else if (auto refused = write(std::move(asked.next)))
      asked.respond(std::move(*refused));
    else
      asked.respond(true);
  }

  void on(get_condition&& asked) {
    auto now = seen_;
    now.waiters = waiters_.size();
    if (holder_)
      now.held_by = holder_->thread;
    asked.respond(std::move(now));
  }

  void on(abandon ended) {
    while (holder_ && ended.covers(holder_->coroutine))
      on(unlock{});
  }

  void on(move_to<fiber_lock>&& order) {
    if (seen_.now.held)
      account_->let_go({seen_.now.held.get(), 1});
    route_.point_at(std::move(order.there));
    route_.forward(arrive{std::exchange(seen_.now, {}), holder_});
    while (!waiters_.empty())
      route_.forward(stop_waiting(waiters_.pop()));
  }

  void on(arrive&& given) {
    if (given.now.held)
      account_->take_over({given.now.held.get(), 1});
    seen_.now = std::move(given.now);
    holder_ = std::move(given.holder);
    route_.point_at(nullptr);
  }

  std::optional<refusal> write(contents next) {
    const auto& before = seen_.now.held;
    if (next.held) {
      if (auto refused = before ? account_->replace(*before, *next.held)
                                : account_->take_in({next.held.get(), 1}))
        return refused;
    }
    seen_.now = std::move(next);
    return std::nullopt;
  }

  wait_graph& graph() noexcept { return account_->totals().waits; }

  void hand_to(acquire asked) {
    holder_ = std::move(asked.who);
    ++seen_.acquires;
    seen_.last_acquire_ms = std::chrono::system_clock::now().time_since_epoch() / 1ms;
    asked.respond({status::taken, seen_.now.held});
  }

  acquire stop_waiting(acquire waiter) {
    graph().end_wait(waiter.who.coroutine, holder_->coroutine);
    return waiter;
  }

  void report_cycle(const lock_holder& refused) {
    auto& totals = account_->totals();
    ++totals.deadlocks;
    if (totals.logs_deadlocks)
      spdlog::warn("broke a lock cycle: event=shared.deadlock_detected id={} start_thread={} "
                   "holder_thread={}",
                   account_->id(), refused.thread.text(), holder_->thread.text());
  }

  std::shared_ptr<account> account_;
  route<fiber_lock> route_{account_.get()};
  /// There is one whenever anybody waits.
  std::optional<lock_holder> holder_;
  waiters<acquire> waiters_;
  condition seen_;
};

fiber_lock::fiber_lock(const std::shared_ptr<account>& holdings)
    : actor_{std::in_place, holdings} {}

void fiber_lock::tell(message&& what) const {
  actor_.send(std::move(what));
}

void fiber_lock::release() const {
  answer<std::optional<refusal>> done;
  actor_.send(unlock{std::nullopt, done.ask()});
  std::ignore = done.get();
}

fiber_lock::condition fiber_lock::inspect() const {
  answer<condition> pending;
  actor_.send(get_condition{pending.ask()});
  return std::move(pending.get());
}

} // namespace troupe::shared
