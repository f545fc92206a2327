/// The things, known by their addresses, that a strand is suspended inside of. Nothing is handed
/// over: a strand that comes out and goes straight back in is ahead of those that wait.
/// Thread: one worker's.
#pragma once

#include "actors/workers/strand.hpp"

#include <list>
#include <unordered_map>

namespace troupe {

class occupancy {
public:
  using key = const void*;

  /// Enters for a scope.
  class stay {
  public:
    stay(occupancy& places, key place) : places_{places}, place_{place} { places.enter(place); }
    stay(const stay&) = delete;
    stay& operator=(const stay&) = delete;
    ~stay() { places_.leave(place_); }

  private:
    occupancy& places_;
    key place_;
  };

  void enter(key place) { ++places_[place].inside; }
  void leave(key place) noexcept;

  [[nodiscard]] bool is_occupied(key place) const noexcept;

  /// Until nobody is inside.
  wait_end wait_to_use(key place, strand& waiting, instant deadline);

  /// Whether nobody is inside, and nobody waits to use it.
  [[nodiscard]] bool is_deserted(key place) const noexcept;
  wait_end wait_until_deserted(key place, strand& waiting, instant deadline);

private:
  struct visitors {
    unsigned inside = 0;
    std::list<strand*> users;
    std::list<strand*> closers;
  };

  void settle(key place) noexcept;

  std::unordered_map<key, visitors> places_;
};

} // namespace troupe
