/// The senders, or the receivers, that one daemon has on a channel in Redis. They ask in rounds:
/// one call at a time, on behalf of those at the front. After a round that finds the channel dry
/// (empty for receivers, full for senders) they rest until it changes.
/// A waiter that gives up is let go only between rounds, and only once a round that began after it
/// joined was dry. So nothing is in flight for it, and it has had what there was.
/// Thread: the store's.
#pragma once

#include "actors/shared/channel.hpp"

#include <cstdint>
#include <string>
#include <utility>
#include <vector>

namespace troupe::remote {

/// A `Waiter` has `respond`, `wait`, `joined`, and `finish(status, failure)`.
template <class Waiter>
class wait_queue {
public:
  using status = shared::channel::status;

  /// Bounds a round's cost, however many wait.
  static constexpr std::size_t largest_group = 64;

  shared::waiters<Waiter> waiting;

  void join(Waiter waiter) {
    waiter.joined = rounds_;
    if (waiter.wait == shared::wait_mode::immediate)
      leaving_.push_back({waiter.respond.ticket()});
    waiting.push(std::move(waiter));
    wake();
  }

  void withdraw(shared::withdrawal which) {
    if (!waiting.find(which))
      return;
    leaving_.push_back(which);
    if (!asking_)
      let_go();
  }

  void wake() noexcept { worth_asking_ = true; }
  [[nodiscard]] bool is_asking() const noexcept { return asking_; }

  /// If true, the caller makes the call, and then ends the round.
  [[nodiscard]] bool begin_round() noexcept {
    if (asking_ || !worth_asking_ || waiting.empty())
      return false;
    asking_ = true;
    worth_asking_ = false;
    ++rounds_;
    return true;
  }

  void end_round(bool was_dry) {
    asking_ = false;
    if (was_dry)
      last_dry_round_ = rounds_;
    else
      wake();
    let_go();
  }

  /// Ends a round that failed, and with it the `group` that it was for.
  void fail_round(std::size_t group, const std::string& why) {
    for (; group > 0; --group)
      waiting.pop().finish(status::would_wait, why);
    end_round(false);
  }

  void dismiss_all() {
    while (!waiting.empty())
      waiting.pop().finish(status::closed);
    leaving_.clear();
  }

private:
  void let_go() {
    std::erase_if(leaving_, [this](shared::withdrawal which) {
      const auto* waiter = waiting.find(which);
      if (waiter && waiter->joined >= last_dry_round_)
        return false;
      if (auto gone = waiting.withdraw(which))
        gone->finish(gone->wait == shared::wait_mode::immediate ? status::would_wait
                                                                : status::withdrawn);
      return true;
    });
  }

  std::vector<shared::withdrawal> leaving_;
  std::uint64_t rounds_ = 0;
  std::uint64_t last_dry_round_ = 0;
  bool asking_ = false;
  bool worth_asking_ = false;
};

} // namespace troupe::remote
