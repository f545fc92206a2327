/// A closure and its arguments, packed on one thread and made callable on another.
/// Thread: a PHP thread. `pack_call` and `unpack_call` run inside `native`.
#pragma once

#include "actors/tasks/task.hpp"
#include "php_bridge/engine/boundary.hpp"

#include <boost/container/small_vector.hpp>

#include <memory>
#include <optional>
#include <span>

namespace troupe::php {

/// Hooks the compiler. Call it once, after `php_module_startup`.
void install_code_tracking();

/// Bracket each engine request: after `php_request_startup`, and before `php_request_shutdown`.
void begin_code_tracking(bool runs_tasks);
void end_code_tracking();

/// Raises `AsyncException` for what cannot cross threads. `named` may be null.
std::unique_ptr<task_call> pack_call(const zval& closure, std::span<const zval> arguments,
                                     const HashTable* named);

struct unpacked_call {
  owned closure;
  boost::container::small_vector<owned, 4> positional{};
  /// An array, if there are any.
  owned named{};
};

/// Nothing if this thread holds code that clashes with the call's, so that only a fresh thread
/// can run it. On a thread that is fresh, it throws instead, with the cause.
std::optional<unpacked_call> unpack_call(const task_call& call);

} // namespace troupe::php
