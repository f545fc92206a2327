#include "actors/locks/in_use.hpp"

namespace troupe {

void in_use::leave(key place) noexcept {
  --places_[place].inside;
  settle(place);
}

bool in_use::is_in_use(key place) const noexcept {
  const auto found = places_.find(place);
  return found != places_.end() && found->second.inside > 0;
}

bool in_use::is_unused(key place) const noexcept {
  const auto found = places_.find(place);
  return found == places_.end() || (found->second.inside == 0 && found->second.users.empty());
}

wait_end in_use::wait_to_use(key place, coroutine& waiting, instant deadline) {
  auto& queue = places_[place].users;
  const auto mine = queue.insert(queue.end(), &waiting);
  const auto end = waiting.wait([&] { return !is_in_use(place); }, deadline);
  queue.erase(mine);
  settle(place);
  return end;
}

wait_end in_use::wait_until_unused(key place, coroutine& waiting, instant deadline) {
  auto& queue = places_[place].closers;
  const auto mine = queue.insert(queue.end(), &waiting);
  const auto end = waiting.wait([&] { return is_unused(place); }, deadline);
  queue.erase(mine);
  settle(place);
  return end;
}

void in_use::settle(key place) noexcept {
  const auto& here = places_[place];
  if (here.inside > 0)
    return;
  if (const auto& queue = here.users.empty() ? here.closers : here.users; queue.empty())
    places_.erase(place);
  else
    queue.front()->wake();
}

} // namespace troupe
