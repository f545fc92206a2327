/// What the bindings of `Troupe\Concurrent` have in common.
#pragma once

#include "actors/clock.hpp"
#include "php_bridge/api/arguments.hpp"
#include "php_bridge/api/module.hpp"
#include "php_bridge/attributes/winter_aliases.hpp"

#include <optional>

namespace troupe::php {

void register_attributes_api();

/// What `get()` gives, but a failure is thrown as it was, not wrapped. Inside `native`.
owned unwrapped_value_of(const zval* any_future);

inline instant deadline_from(std::optional<double> seconds) noexcept {
  return seconds ? deadline_after(std::chrono::duration<double>{*seconds}) : never;
}

} // namespace troupe::php
