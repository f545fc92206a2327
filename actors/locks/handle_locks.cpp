#include "actors/locks/handle_locks.hpp"

namespace troupe {

bool handle_locks::is_taken(key handle, const coroutine& asking) const noexcept {
  const auto found = locks_.find(handle);
  if (found == locks_.end())
    return false;
  const auto& held = found->second;
  if (held.user)
    return held.user != &asking;
  if (!held.owner || held.owner == &asking)
    return false;
  const auto multi = locks_.find(held.multi);
  return multi == locks_.end() || multi->second.user != &asking;
}

bool handle_locks::is_awaited(key handle) const noexcept {
  const auto found = locks_.find(handle);
  return found != locks_.end() && found->second.entering > 0;
}

wait_end handle_locks::wait(key handle, coroutine& user, instant deadline, auto ready) {
  auto& waiting = locks_[handle].waiting;
  const auto place = waiting.insert(waiting.end(), &user);
  const waiting_on shown{
      user, [&held = locks_[handle]] { return holder_list{held.user ? held.user : held.owner}; }};
  const auto end = user.wait(ready, deadline);
  waiting.erase(place);
  return end;
}

wait_end handle_locks::enter(key handle, coroutine& user, instant deadline) {
  auto& wanted = locks_[handle];
  ++wanted.entering;
  const auto end = wait(handle, user, deadline, [&] { return !is_taken(handle, user); });
  --wanted.entering;
  if (end == wait_end::ready) {
    wanted.user = &user;
    ++wanted.calls;
  } else {
    announce(handle);
  }
  return end;
}

void handle_locks::leave(key handle) noexcept {
  if (auto& held = locks_[handle]; --held.calls == 0) {
    held.user = nullptr;
    announce(handle);
  }
}

wait_end handle_locks::watch(key handle, coroutine& user, instant deadline) {
  const auto& watched = locks_[handle];
  const auto before = watched.changes;
  const auto end = wait(handle, user, deadline, [&] { return watched.changes != before; });
  drop_if_idle(handle);
  return end;
}

void handle_locks::add(key handle, key multi, const coroutine& owner) {
  remove(handle);
  auto& held = locks_[handle];
  held.multi = multi;
  held.owner = &owner;
  added_[multi].insert(handle);
  added_[&owner].insert(handle);
}

void handle_locks::remove(key handle) noexcept {
  const auto found = locks_.find(handle);
  if (found == locks_.end() || !found->second.owner)
    return;
  auto& held = found->second;
  for (const key holder : {std::exchange(held.multi, nullptr), key{std::exchange(held.owner, {})}})
    if (added_[holder].erase(handle); added_[holder].empty())
      added_.erase(holder);
  announce(handle);
}

void handle_locks::remove_all_of(key multi_or_owner) noexcept {
  while (added_.contains(multi_or_owner))
    remove(*added_[multi_or_owner].begin());
}

void handle_locks::announce(key handle) noexcept {
  auto& held = locks_[handle];
  ++held.changes;
  for (auto* each : held.waiting)
    each->wake();
  drop_if_idle(handle);
}

void handle_locks::drop_if_idle(key handle) noexcept {
  if (const auto& held = locks_[handle]; !held.user && !held.owner && held.waiting.empty())
    locks_.erase(handle);
}

} // namespace troupe
