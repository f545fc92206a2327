/// Who is using each of a thread's cURL handles, which are known only by their addresses.
/// Unlike `claims`, a free handle goes to whoever asks first. So a strand that has waited its turn
/// can set options and then start its transfer, with no other strand in between.
/// Thread: one worker's.
#pragma once

#include "actors/workers/strand.hpp"

#include <list>
#include <unordered_map>
#include <unordered_set>

namespace troupe {

class handle_claims {
public:
  using key = const void*;

  /// Whether `asking` would have to wait.
  [[nodiscard]] bool is_taken(key handle, const strand& asking) const noexcept;
  [[nodiscard]] bool is_awaited(key handle) const noexcept;

  /// After `ready` the strand has the handle, and must `leave`. Calls may nest.
  wait_end enter(key handle, strand& user, instant deadline);
  void leave(key handle) noexcept;

  /// Waits until somebody has left the handle, without asking for it.
  wait_end watch(key handle, strand& user, instant deadline);

  /// A handle in a multi handle is for the strand that added it, and for the one inside the multi
  /// handle, which runs its callbacks.
  void add(key handle, key multi, const strand& owner);
  void remove(key handle) noexcept;

  /// Removes what was added to a multi handle that is gone, or by a strand that has ended.
  void remove_all_of(key multi_or_owner) noexcept;

private:
  struct claim {
    const strand* user = nullptr;
    unsigned calls = 0;
    key multi = nullptr;
    const strand* owner = nullptr;
    unsigned entering = 0;
    unsigned changes = 0;
    std::list<strand*> waiting;
  };

  wait_end wait(key handle, strand& user, instant deadline, auto ready);
  void announce(key handle) noexcept;
  void drop_if_idle(key handle) noexcept;

  std::unordered_map<key, claim> claims_;
  std::unordered_map<key, std::unordered_set<key>> added_;
};

} // namespace troupe
