/// Who holds a lock or waits for one, and how reports name a thread.
#pragma once

#include <compare>
#include <cstddef>
#include <cstdint>
#include <string>

namespace troupe::shared {

/// Each server that a keeper starts has a higher one.
using server_number = std::uint64_t;

struct coroutine_id {
  server_number server = 0;
  std::uintptr_t address = 0;

  auto operator<=>(const coroutine_id&) const = default;
};

/// These servers have ended, so whatever their coroutines hold is free.
struct abandon {
  server_number first = 0;
  server_number last = 0;

  [[nodiscard]] bool covers(coroutine_id holder) const noexcept {
    return holder.server >= first && holder.server <= last;
  }
};

struct thread_name {
  std::string role{};
  std::size_t index = 0;

  [[nodiscard]] std::string text() const { return role + '-' + std::to_string(index); }
};

struct lock_holder {
  /// A wait stops all the fibers of a coroutine, so this is what can be part of a cycle.
  coroutine_id coroutine{};
  std::uintptr_t fiber = 0;
  thread_name thread{};
};

} // namespace troupe::shared
