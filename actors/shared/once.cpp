#include "actors/shared/once.hpp"

#include <array>

namespace troupe::shared {

once::status once::status_of(const fiber_lock::condition& seen) noexcept {
  if (seen.now.is_final)
    return seen.now.held ? status::ready : status::poisoned;
  return seen.held_by ? status::pending : status::uninitialized;
}

void once::remember(const fiber_lock::contents& final_contents) {
  std::call_once(remembering_, [&] {
    known_ = final_contents;
    is_known_ = true;
  });
}

report once::describe() const {
  constexpr std::array names{"uninitialized", "pending", "ready", "poisoned"};
  const auto now = status_of(lock().inspect());
  return {{{"status", std::string{names.at(static_cast<std::size_t>(now))}},
           {"initialized", now == status::ready}}};
}

} // namespace troupe::shared
