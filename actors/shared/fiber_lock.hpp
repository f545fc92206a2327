/// A value behind a lock that a fiber holds, across its waits: the actor of a Mutex or a Once.
/// Waiters get it in the order that they came, and a wait that could never end is refused. A write
/// replaces the whole value, so a holder that dies leaves the last one intact.
/// Thread: any.
#pragma once

#include "actors/core/actor.hpp"
#include "actors/core/answer.hpp"
#include "actors/shared/account.hpp"
#include "actors/shared/lock_holder.hpp"
#include "actors/shared/route.hpp"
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
    /// Its contents are final, so nobody takes it any more.
    dismissed,
  };

  struct failure {
    std::string description{};
    std::int64_t code = 0;
  };

  struct contents {
    std::shared_ptr<const value> held{};
    bool is_final = false;
    /// Why a final one has no value.
    std::optional<failure> poison{};
  };

  struct grant {
    status end = status::withdrawn;
    /// With `taken`.
    std::shared_ptr<const value> held{};
  };

  struct acquire {
    lock_holder who{};
    wait_mode wait = wait_mode::blocking;
    reply<grant> respond{};
  };

  /// From the holder. It is answered once the lock has moved on. If `next` is refused, nothing has
  /// changed, and it holds the lock still.
  struct unlock {
    std::optional<contents> next{};
    reply<std::optional<refusal>> respond{};
  };

  /// The answer is false if somebody holds the lock, or the contents are final.
  struct write_if_free {
    contents next{};
    reply<or_refusal<bool>> respond{};
  };

  struct condition {
    contents now{};
    std::optional<thread_name> held_by{};
    std::size_t waiters = 0;
    std::uint64_t acquires = 0;
    std::uint64_t contended = 0;
    /// Since 1970, or 0.
    std::int64_t last_acquire_ms = 0;
  };

  struct get_condition {
    reply<condition> respond{};
  };

  struct arrive {
    contents now{};
    std::optional<lock_holder> holder{};
  };

  using message = std::variant<acquire, withdrawal, unlock, write_if_free, get_condition, abandon,
                               arrive, stand_in<fiber_lock>, move_to<fiber_lock>>;

  explicit fiber_lock(const std::shared_ptr<account>& holdings);

  void tell(message&& what) const;

  /// For the holder. It returns once the lock has moved on, or else the caller's next wait could
  /// look like a cycle.
  void release() const;

  [[nodiscard]] condition inspect() const;

private:
  class state;

  actor<state, message> actor_;
};

} // namespace troupe::shared
