#include "actors/workers/claims.hpp"

#include <array>
#include <vector>

namespace troupe {

claims::verdict claims::enter(key connection, strand& user, key family, instant deadline) {
  auto& wanted = claims_[connection];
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

claims::verdict claims::wait(waiter self, instant deadline) {
  auto& wanted = claims_[self.connection];
  const auto place = wanted.line.insert(wanted.line.end(), &self);
  const std::array<key, 2> holders{self.user, self.family};
  for (const auto* holder : holders)
    waiters_of_[holder].insert(&self);

  self.is_refused = waits_for_itself(self);
  const auto end = self.user->wait(
      [&] { return self.is_refused || (wanted.next == &self && !wanted.user); }, deadline);

  for (const auto* holder : holders)
    if (waiters_of_[holder].erase(&self); waiters_of_[holder].empty())
      waiters_of_.erase(holder);
  wanted.line.erase(place);
  if (self.is_refused)
    return verdict::deadlock;
  return end == wait_end::ready ? verdict::entered : verdict::gave_up;
}

// A turn lasts until its strand goes on, and a reservation until all strands of its family have.
bool claims::waits_for_itself(const waiter& first) const {
  std::unordered_set<key> seen;
  for (std::vector<const waiter*> open{&first}; !open.empty();) {
    const auto& next = *open.back();
    open.pop_back();
    const auto& wanted = claims_.at(next.connection);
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

void claims::leave(key connection, const strand& user) noexcept {
  if (user_of(connection) != &user)
    return;
  --claims_[connection].calls;
  pass_on(connection);
}

bool claims::reserve(key connection, key family) {
  auto& held = claims_[connection];
  if (std::exchange(held.family, family))
    return false;
  // Those in line now also wait for the family's other strands.
  if (waiters_of_.contains(family))
    for (auto* each : held.line)
      if (waits_for_itself(*each)) {
        each->is_refused = true;
        each->user->wake();
      }
  return note(family, connection);
}

void claims::end_reservation(key connection, key family) noexcept {
  const auto found = claims_.find(connection);
  if (found == claims_.end() || found->second.family != family)
    return;
  strike(std::exchange(found->second.family, nullptr), connection);
  pass_on(connection);
}

bool claims::keep_turn(key connection, const strand& user) {
  return !std::exchange(claims_[connection].is_kept, true) && note(&user, connection);
}

void claims::stop_keeping(key connection) noexcept {
  if (auto& held = claims_[connection]; std::exchange(held.is_kept, false))
    strike(held.user, connection);
}

void claims::release(key holder) noexcept {
  const auto entry = held_.extract(holder);
  if (!entry)
    return;
  for (const auto* connection : entry.mapped()) {
    auto& held = claims_[connection];
    if (held.family == holder)
      held.family = nullptr;
    else
      held.is_kept = false;
    pass_on(connection);
  }
}

void claims::forget(key connection) noexcept {
  if (!claims_.contains(connection))
    return;
  stop_keeping(connection);
  strike(std::exchange(claims_[connection].family, nullptr), connection);
  pass_on(connection);
}

const strand* claims::user_of(key connection) const noexcept {
  const auto found = claims_.find(connection);
  return found == claims_.end() ? nullptr : found->second.user;
}

bool claims::is_awaited(key connection) const noexcept {
  const auto found = claims_.find(connection);
  return found != claims_.end() && !found->second.line.empty();
}

bool claims::note(key holder, key connection) {
  const auto [place, is_new] = held_.try_emplace(holder);
  place->second.insert(connection);
  return is_new;
}

void claims::strike(key holder, key connection) noexcept {
  if (const auto found = held_.find(holder); found != held_.end())
    found->second.erase(connection);
}

void claims::pass_on(key connection) noexcept {
  auto& held = claims_[connection];
  if (held.calls > 0 || held.is_kept)
    return;
  if (held.user)
    held.last_user = std::exchange(held.user, nullptr);
  const auto next =
      std::ranges::find_if(held.line, [&](const auto* each) { return held.admits(each->family); });
  held.next = next == held.line.end() ? nullptr : *next;
  if (held.next)
    held.next->user->wake();
  else if (!held.family)
    claims_.erase(connection);
}

} // namespace troupe
