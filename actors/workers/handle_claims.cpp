#include "actors/workers/handle_claims.hpp"

namespace troupe {

bool handle_claims::is_taken(key handle, const strand& asking) const noexcept {
  const auto found = claims_.find(handle);
  if (found == claims_.end())
    return false;
  const auto& held = found->second;
  if (held.user)
    return held.user != &asking;
  if (!held.owner || held.owner == &asking)
    return false;
  const auto multi = claims_.find(held.multi);
  return multi == claims_.end() || multi->second.user != &asking;
}

bool handle_claims::is_awaited(key handle) const noexcept {
  const auto found = claims_.find(handle);
  return found != claims_.end() && found->second.entering > 0;
}

wait_end handle_claims::wait(key handle, strand& user, instant deadline, auto ready) {
  auto& waiting = claims_[handle].waiting;
  const auto place = waiting.insert(waiting.end(), &user);
  const auto end = user.wait(ready, deadline);
  waiting.erase(place);
  return end;
}

wait_end handle_claims::enter(key handle, strand& user, instant deadline) {
  auto& wanted = claims_[handle];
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

void handle_claims::leave(key handle) noexcept {
  if (auto& held = claims_[handle]; --held.calls == 0) {
    held.user = nullptr;
    announce(handle);
  }
}

wait_end handle_claims::watch(key handle, strand& user, instant deadline) {
  const auto& watched = claims_[handle];
  const auto before = watched.changes;
  const auto end = wait(handle, user, deadline, [&] { return watched.changes != before; });
  drop_if_idle(handle);
  return end;
}

void handle_claims::add(key handle, key multi, const strand& owner) {
  remove(handle);
  auto& held = claims_[handle];
  held.multi = multi;
  held.owner = &owner;
  added_[multi].insert(handle);
  added_[&owner].insert(handle);
}

void handle_claims::remove(key handle) noexcept {
  const auto found = claims_.find(handle);
  if (found == claims_.end() || !found->second.owner)
    return;
  auto& held = found->second;
  for (const key holder : {std::exchange(held.multi, nullptr), key{std::exchange(held.owner, {})}})
    if (added_[holder].erase(handle); added_[holder].empty())
      added_.erase(holder);
  announce(handle);
}

void handle_claims::remove_all_of(key multi_or_owner) noexcept {
  while (added_.contains(multi_or_owner))
    remove(*added_[multi_or_owner].begin());
}

void handle_claims::announce(key handle) noexcept {
  auto& held = claims_[handle];
  ++held.changes;
  for (auto* each : held.waiting)
    each->wake();
  drop_if_idle(handle);
}

void handle_claims::drop_if_idle(key handle) noexcept {
  if (const auto& held = claims_[handle]; !held.user && !held.owner && held.waiting.empty())
    claims_.erase(handle);
}

} // namespace troupe
