#include "actors/workers/occupancy.hpp"

namespace troupe {

void occupancy::leave(key place) noexcept {
  --places_[place].inside;
  settle(place);
}

bool occupancy::is_occupied(key place) const noexcept {
  const auto found = places_.find(place);
  return found != places_.end() && found->second.inside > 0;
}

bool occupancy::is_deserted(key place) const noexcept {
  const auto found = places_.find(place);
  return found == places_.end() || (found->second.inside == 0 && found->second.users.empty());
}

wait_end occupancy::wait_to_use(key place, strand& waiting, instant deadline) {
  auto& line = places_[place].users;
  const auto mine = line.insert(line.end(), &waiting);
  const auto end = waiting.wait([&] { return !is_occupied(place); }, deadline);
  line.erase(mine);
  settle(place);
  return end;
}

wait_end occupancy::wait_until_deserted(key place, strand& waiting, instant deadline) {
  auto& line = places_[place].closers;
  const auto mine = line.insert(line.end(), &waiting);
  const auto end = waiting.wait([&] { return is_deserted(place); }, deadline);
  line.erase(mine);
  settle(place);
  return end;
}

void occupancy::settle(key place) noexcept {
  const auto& here = places_[place];
  if (here.inside > 0)
    return;
  if (const auto& line = here.users.empty() ? here.closers : here.users; line.empty())
    places_.erase(place);
  else
    line.front()->wake();
}

} // namespace troupe
