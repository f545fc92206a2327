/// What the bindings of `Troupe\Concurrent` have in common.
#pragma once

#include "actors/core/clock.hpp"
#include "php_bridge/engine/arguments.hpp"
#include "php_bridge/winter/winter_aliases.hpp"

#include <optional>

namespace troupe::php {

void register_futures_api();
void register_executors_api();

/// What `get()` gives, but a failure is thrown as it was, not wrapped. Inside `native`.
owned unwrapped_value_of(const zval* any_future);

inline instant deadline_from(std::optional<double> seconds) noexcept {
  return seconds ? deadline_after(std::chrono::duration<double>{*seconds}) : never;
}

} // namespace troupe::php
