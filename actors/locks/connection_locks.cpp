#include "actors/locks/connection_locks.hpp"

#include <array>
#include <vector>

namespace troupe {

connection_locks::verdict connection_locks::enter(key connection, coroutine& user, key family,
                                                  instant deadline) {
  auto& wanted = locks_[connection];
  const bool may_pass = !wanted.next || wanted.last_user == &user;
  if (wanted.user != &user && (wanted.user || !wanted.admits(family) || !may_pass)) {
    if (const auto end = wait({&user, family, connection}, deadline); end != verdict::entered) {
      pass_on(connection);
      return end;
    }
  }
  wanted.next = nullptr;
  wanted.user = &user;
  ++wanted.calls;
  return verdict::entered;
}

connection_locks::verdict connection_locks::wait(waiter self, instant deadline) {
  auto& wanted = locks_[self.connection];
  const auto place = wanted.queue.insert(wanted.queue.end(), &self);
  const std::array<key, 2> holders{self.user, self.family};
  for (const auto* holder : holders)
    waiters_of_[holder].insert(&self);

  self.is_refused = waits_for_itself(self);
  const waiting_on shown{*self.user,
                         [&] { return holder_list{wanted.user ? wanted.user : wanted.last_user}; }};
  const auto end = self.user->wait(
      [&] { return self.is_refused || (wanted.next == &self && !wanted.user); }, deadline);

  for (const auto* holder : holders)
    if (waiters_of_[holder].erase(&self); waiters_of_[holder].empty())
      waiters_of_.erase(holder);
  wanted.queue.erase(place);
  if (self.is_refused)
    return verdict::deadlock;
  return end == wait_end::ready ? verdict::entered : verdict::gave_up;
}

// A lock is held until its coroutine goes on, and a reservation until all coroutines of its family
// have.
bool connection_locks::waits_for_itself(const waiter& first) const {
  std::unordered_set<key> seen;
  for (std::vector<const waiter*> open{&first}; !open.empty();) {
    const auto& next = *open.back();
    open.pop_back();
    const auto& wanted = locks_.at(next.connection);
    for (const key holder :
         {key{wanted.user}, wanted.admits(next.family) ? key{} : wanted.family}) {
      if (holder == first.user || holder == first.family)
        return true;
      if (const auto found = waiters_of_.find(holder);
          found != waiters_of_.end() && seen.insert(holder).second)
        std::ranges::copy_if(found->second, std::back_inserter(open),
                             [](const auto* each) { return !each->is_refused; });
    }
  }
  return false;
}

void connection_locks::leave(key connection, const coroutine& user) noexcept {
  if (user_of(connection) != &user)
    return;
  --locks_[connection].calls;
  pass_on(connection);
}

bool connection_locks::reserve(key connection, key family) {
  auto& held = locks_[connection];
  if (std::exchange(held.family, family))
    return false;
  // Those in the queue now also wait for the family's other coroutines.
  if (waiters_of_.contains(family))
    for (auto* each : held.queue)
      if (waits_for_itself(*each)) {
        each->is_refused = true;
        each->user->wake();
      }
  return note(family, connection);
}

void connection_locks::end_reservation(key connection, key family) noexcept {
  const auto found = locks_.find(connection);
  if (found == locks_.end() || found->second.family != family)
    return;
  forget_holder(std::exchange(found->second.family, nullptr), connection);
  pass_on(connection);
}

bool connection_locks::keep_lock(key connection, const coroutine& user) {
  return !std::exchange(locks_[connection].is_kept, true) && note(&user, connection);
}

void connection_locks::stop_keeping(key connection) noexcept {
  if (auto& held = locks_[connection]; std::exchange(held.is_kept, false))
    forget_holder(held.user, connection);
}

void connection_locks::release(key holder) noexcept {
  const auto entry = held_.extract(holder);
  if (!entry)
    return;
  for (const auto* connection : entry.mapped()) {
    auto& held = locks_[connection];
    if (held.family == holder)
      held.family = nullptr;
    else
      held.is_kept = false;
    pass_on(connection);
  }
}

void connection_locks::forget(key connection) noexcept {
  if (!locks_.contains(connection))
    return;
  stop_keeping(connection);
  forget_holder(std::exchange(locks_[connection].family, nullptr), connection);
  pass_on(connection);
}

const coroutine* connection_locks::user_of(key connection) const noexcept {
  const auto found = locks_.find(connection);
  return found == locks_.end() ? nullptr : found->second.user;
}

bool connection_locks::is_awaited(key connection) const noexcept {
  const auto found = locks_.find(connection);
  return found != locks_.end() && !found->second.queue.empty();
}

bool connection_locks::note(key holder, key connection) {
  const auto [place, is_new] = held_.try_emplace(holder);
  place->second.insert(connection);
  return is_new;
}

void connection_locks::forget_holder(key holder, key connection) noexcept {
  if (const auto found = held_.find(holder); found != held_.end())
    found->second.erase(connection);
}

void connection_locks::pass_on(key connection) noexcept {
  auto& held = locks_[connection];
  if (held.calls > 0 || held.is_kept)
    return;
  if (held.user)
    held.last_user = std::exchange(held.user, nullptr);
  const auto next =
      std::ranges::find_if(held.queue, [&](const auto* each) { return held.admits(each->family); });
  held.next = next == held.queue.end() ? nullptr : *next;
  if (held.next)
    held.next->user->wake();
  else if (!held.family)
    locks_.erase(connection);
}

} // namespace troupe
