/// Who may use each of a thread's connections. One coroutine holds its lock, for a call or for a
/// transaction. A family may also reserve the connection, and then only its coroutines may lock it.
/// The rest wait in order, but a coroutine's calls in a row are not parted, since one may ask about
/// the last, as `lastInsertId()` does. A wait that could never end is refused.
/// Connections and families are known only by their addresses.
/// Thread: one worker's.
#pragma once

#include "actors/workers/coroutine.hpp"

#include <list>
#include <unordered_map>
#include <unordered_set>

namespace troupe {

class connection_locks {
public:
  using key = const void*;

  enum class verdict : std::uint8_t {
    entered,
    /// At the deadline, or for an interruption.
    gave_up,
    /// Whoever has the connection is waiting, directly or through others, for one of the asker's.
    deadlock,
  };

  /// After `entered` the coroutine holds the lock, and must `leave`. Calls may nest.
  verdict enter(key connection, coroutine& user, key family, instant deadline);
  void leave(key connection, const coroutine& user) noexcept;

  /// These two are for the coroutine that holds the lock. They return true the first time that they
  /// meet a holder, whose end must then be told to `release`.
  [[nodiscard]] bool reserve(key connection, key family);
  [[nodiscard]] bool keep_lock(key connection, const coroutine& user);
  void stop_keeping(key connection) noexcept;

  /// Others may lock it again, if it was this family's.
  void end_reservation(key connection, key family) noexcept;

  /// A family or a coroutine has ended.
  void release(key holder) noexcept;

  /// The connection is gone, and another may get its address.
  void forget(key connection) noexcept;

  /// The coroutine that holds the lock, or null.
  [[nodiscard]] const coroutine* user_of(key connection) const noexcept;

  [[nodiscard]] bool is_awaited(key connection) const noexcept;

private:
  struct waiter {
    coroutine* user;
    key family;
    key connection;
    bool is_refused = false;
  };
  struct lock {
    key family = nullptr;
    const coroutine* user = nullptr;
    unsigned calls = 0;
    bool is_kept = false;
    std::list<waiter*> queue;
    /// The waiter that has been woken, and the coroutine that held the lock before.
    const waiter* next = nullptr;
    const coroutine* last_user = nullptr;

    [[nodiscard]] bool admits(key asking) const noexcept { return !family || family == asking; }
  };

  verdict wait(waiter self, instant deadline);
  [[nodiscard]] bool waits_for_itself(const waiter& first) const;
  bool note(key holder, key connection);
  void forget_holder(key holder, key connection) noexcept;
  void pass_on(key connection) noexcept;

  std::unordered_map<key, lock> locks_;
  std::unordered_map<key, std::unordered_set<key>> held_;
  /// Each waiter is here twice: under its coroutine, and under its family.
  std::unordered_map<key, std::unordered_set<const waiter*>> waiters_of_;
};

} // namespace troupe
