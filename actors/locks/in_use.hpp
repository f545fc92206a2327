/// The things, known by their addresses, that a coroutine is suspended inside of. Nothing is handed
/// over: a coroutine that comes out and goes straight back in is ahead of those that wait.
/// Thread: one worker's.
#pragma once

#include "actors/workers/coroutine.hpp"

#include <list>
#include <unordered_map>

namespace troupe {

class in_use {
public:
  using key = const void*;

  /// Enters for a scope.
  class scope {
  public:
    scope(in_use& places, key place) : places_{places}, place_{place} { places.enter(place); }
    scope(const scope&) = delete;
    scope& operator=(const scope&) = delete;
    ~scope() { places_.leave(place_); }

  private:
    in_use& places_;
    key place_;
  };

  void enter(key place) { ++places_[place].inside; }
  void leave(key place) noexcept;

  [[nodiscard]] bool is_in_use(key place) const noexcept;

  /// Until nobody is inside.
  wait_end wait_to_use(key place, coroutine& waiting, instant deadline);

  /// Whether nobody is inside, and nobody waits to use it.
  [[nodiscard]] bool is_unused(key place) const noexcept;
  wait_end wait_until_unused(key place, coroutine& waiting, instant deadline);

private:
  struct visitors {
    unsigned inside = 0;
    std::list<coroutine*> users;
    std::list<coroutine*> closers;
  };

  void settle(key place) noexcept;

  std::unordered_map<key, visitors> places_;
};

} // namespace troupe
