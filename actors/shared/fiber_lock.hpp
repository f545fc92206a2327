/// A lock that a fiber holds, across its waits. Waiters get it in the order that they came, and a
/// wait that could never end is refused. Each question is answered exactly once.
/// Thread: any.
#pragma once

#include "actors/core/actor.hpp"
#include "actors/core/answer.hpp"
#include "actors/shared/account.hpp"
#include "actors/shared/lock_holder.hpp"
#include "actors/shared/waiters.hpp"

#include <optional>
#include <variant>

namespace troupe::shared {

class fiber_lock {
public:
  enum class status : std::uint8_t {
    withdrawn,
    taken,
    would_wait,
    /// The asker holds it already.
    reentry,
    /// Its holder waits for the asker.
    cycle,
    /// The holder did what all were waiting to do.
    dismissed,
  };

  enum class then : bool { hand_over, dismiss_waiters };

  struct acquire {
    lock_holder who{};
    patience wait = patience::waits;
    reply<status> respond{};
  };

  struct condition {
    std::optional<thread_name> held_by{};
    std::size_t waiters = 0;
    std::uint64_t acquires = 0;
    std::uint64_t contended = 0;
    /// Since 1970, or 0.
    std::int64_t last_acquire_ms = 0;
  };

  /// From the holder. It is answered once the lock has moved on.
  struct unlock {
    then next = then::hand_over;
    reply<bool> respond{};
  };

  struct get_condition {
    reply<condition> respond{};
  };

  using message = std::variant<acquire, withdrawal, unlock, get_condition>;

  explicit fiber_lock(const std::shared_ptr<account>& holdings);

  void tell(message&& what) const;

  /// For the holder. It returns once the lock has moved on, or else the caller's next wait could
  /// look like a cycle.
  void release(then next = then::hand_over) const;

  [[nodiscard]] condition inspect() const;

private:
  class state;

  actor<state, message> actor_;
};

} // namespace troupe::shared
