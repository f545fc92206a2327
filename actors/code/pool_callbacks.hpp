/// A pool's two callbacks, as any thread or server can copy them.
/// Thread: any; it never changes.
#pragma once

#include "actors/code/packed_closure.hpp"

#include <variant>

namespace troupe {

/// A closure; a callable's name, or a Shared object and a method; or why it cannot travel.
using packed_callback = std::variant<packed_closure, value, closure_refusal>;

/// What the bridge knows of the thread that gave them.
struct callback_origin;

namespace shared {

struct pool_callbacks {
  packed_callback factory{};
  std::optional<packed_callback> destroy{};
  bool is_for_one_request = false;
  /// Null if they came from another server.
  std::shared_ptr<const callback_origin> origin{};
};

} // namespace shared
} // namespace troupe
