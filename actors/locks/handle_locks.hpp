/// Who is using each of a thread's cURL handles, which are known only by their addresses.
/// Unlike `connection_locks`, a free handle goes to whoever asks first. So a coroutine that has
/// waited can set options and then start its transfer, with no other coroutine in between.
/// Thread: one worker's.
#pragma once

#include "actors/workers/coroutine.hpp"

#include <list>
#include <unordered_map>
#include <unordered_set>

namespace troupe {

class handle_locks {
public:
  using key = const void*;

  /// Whether `asking` would have to wait.
  [[nodiscard]] bool is_taken(key handle, const coroutine& asking) const noexcept;
  [[nodiscard]] bool is_awaited(key handle) const noexcept;

  /// After `ready` the coroutine has the handle, and must `leave`. Calls may nest.
  wait_end enter(key handle, coroutine& user, instant deadline);
  void leave(key handle) noexcept;

  /// Waits until somebody has left the handle, without asking for it.
  wait_end watch(key handle, coroutine& user, instant deadline);

  /// A handle in a multi handle is for the coroutine that added it, and for the one inside the
  /// multi handle, which runs its callbacks.
  void add(key handle, key multi, const coroutine& owner);
  void remove(key handle) noexcept;

  /// Removes what was added to a multi handle that is gone, or by a coroutine that has ended.
  void remove_all_of(key multi_or_owner) noexcept;

private:
  struct lock {
    const coroutine* user = nullptr;
    unsigned calls = 0;
    key multi = nullptr;
    const coroutine* owner = nullptr;
    unsigned entering = 0;
    unsigned changes = 0;
    std::list<coroutine*> waiting;
  };

  wait_end wait(key handle, coroutine& user, instant deadline, auto ready);
  void announce(key handle) noexcept;
  void drop_if_idle(key handle) noexcept;

  std::unordered_map<key, lock> locks_;
  std::unordered_map<key, std::unordered_set<key>> added_;
};

} // namespace troupe
