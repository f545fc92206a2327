#include "actors/shared/once.hpp"

#include <array>

namespace troupe::shared {

or_refusal<bool> once::fill(status expected, value content) {
  count_op();
  const std::lock_guard guard{changing_};
  if (state_ != expected)
    return false;
  if (auto refused = holdings_.take_in({&content, 1}))
    return std::move(*refused);
  content_ = std::move(content);
  state_ = status::ready;
  return true;
}

bool once::begin() {
  const std::lock_guard guard{changing_};
  auto expected = status::uninitialized;
  return state_.compare_exchange_strong(expected, status::pending);
}

void once::fail(failure cause) {
  if (on_failure_ == failure_mode::reset)
    return;
  poison_ = std::move(cause);
  state_ = status::poisoned;
}

void once::leave() {
  auto found = status::pending;
  state_.compare_exchange_strong(found, status::uninitialized);
  const bool is_final = found == status::ready || found == status::poisoned;
  lock_.release(is_final ? fiber_lock::then::dismiss_waiters : fiber_lock::then::hand_over);
}

report once::describe() const {
  constexpr std::array names{"uninitialized", "pending", "ready", "poisoned"};
  const auto now = state();
  return {{{"status", std::string{names.at(static_cast<std::size_t>(now))}},
           {"initialized", now == status::ready}}};
}

sample once::peek(std::size_t /*most_items*/) const {
  return state() == status::ready ? sample{{{.content = content_}}} : sample{};
}

} // namespace troupe::shared
