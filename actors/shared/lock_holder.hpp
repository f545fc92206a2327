/// Who holds a lock or waits for one, and how reports name a thread.
#pragma once

#include <cstddef>
#include <string>
#include <string_view>

namespace troupe::shared {

struct thread_name {
  /// A literal.
  std::string_view role{};
  std::size_t index = 0;

  [[nodiscard]] std::string text() const { return std::string{role} + '-' + std::to_string(index); }
};

/// The addresses are only compared.
struct lock_holder {
  /// A wait stops all the fibers of a coroutine, so this is what can be part of a cycle.
  const void* coroutine = nullptr;
  const void* fiber = nullptr;
  thread_name thread{};
};

} // namespace troupe::shared
