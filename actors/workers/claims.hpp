/// Who may use each of a thread's connections. One strand has the turn, for a call or for a
/// transaction. A family may also reserve the connection, and then only its strands get turns.
/// The rest wait in order, but a strand's calls in a row are not parted, since one may ask about
/// the last, as `lastInsertId()` does. Connections and families are known only by their addresses.
/// Thread: one worker's.
#pragma once

#include "actors/workers/strand.hpp"

#include <list>
#include <unordered_map>
#include <unordered_set>

namespace troupe {

class claims {
public:
  using key = const void*;

  /// After `ready` the strand has the turn, and must `leave`. Calls may nest.
  wait_end enter(key connection, strand& user, key family, instant deadline);
  void leave(key connection, const strand& user) noexcept;

  /// These two are for the strand that has the turn. They return true the first time that they
  /// meet a holder, whose end must then be told to `release`.
  [[nodiscard]] bool reserve(key connection, key family);
  [[nodiscard]] bool keep_turn(key connection, const strand& user);
  void stop_keeping(key connection) noexcept;

  /// A family or a strand has ended.
  void release(key holder) noexcept;

  /// The connection is gone, and another may get its address.
  void forget(key connection) noexcept;

  /// The strand that has the turn, or null.
  [[nodiscard]] const strand* user_of(key connection) const noexcept;

private:
  struct waiter {
    strand* user;
    key family;
  };
  struct claim {
    key family = nullptr;
    const strand* user = nullptr;
    unsigned calls = 0;
    bool is_kept = false;
    std::list<waiter*> line;
    /// The one in line that has been woken, and the strand that had the turn before.
    const waiter* next = nullptr;
    const strand* last_user = nullptr;

    [[nodiscard]] bool admits(key asking) const noexcept { return !family || family == asking; }
  };

  bool note(key holder, key connection);
  void strike(key holder, key connection) noexcept;
  void pass_on(key connection) noexcept;

  std::unordered_map<key, claim> claims_;
  std::unordered_map<key, std::unordered_set<key>> held_;
};

} // namespace troupe
