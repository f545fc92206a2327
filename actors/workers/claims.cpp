#include "actors/workers/claims.hpp"

namespace troupe {

wait_end claims::enter(key connection, strand& user, key family, instant deadline) {
  auto& wanted = claims_[connection];
  const bool may_pass = !wanted.next || wanted.last_user == &user;
  if (wanted.user != &user && (wanted.user || !wanted.admits(family) || !may_pass)) {
    waiter self{&user, family};
    const auto place = wanted.line.insert(wanted.line.end(), &self);
    const auto end = user.wait([&] { return wanted.next == &self && !wanted.user; }, deadline);
    wanted.line.erase(place);
    if (end != wait_end::ready) {
      pass_on(connection);
      return end;
    }
  }
  wanted.next = nullptr;
  wanted.user = &user;
  ++wanted.calls;
  return wait_end::ready;
}

void claims::leave(key connection, const strand& user) noexcept {
  if (user_of(connection) != &user)
    return;
  --claims_[connection].calls;
  pass_on(connection);
}

bool claims::reserve(key connection, key family) {
  return !std::exchange(claims_[connection].family, family) && note(family, connection);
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
