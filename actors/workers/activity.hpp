/// What a request, task, job or service is doing, for an operator who asks.
#pragma once

#include "actors/core/clock.hpp"

#include <cstdint>
#include <string>
#include <vector>

namespace troupe {

struct stack_frame {
  std::string function;
  /// Empty for one of PHP's own functions, or Troupe's.
  std::string file{};
  std::uint32_t line = 0;

  auto operator<=>(const stack_frame&) const = default;
};

/// The innermost first.
using call_stack = std::vector<stack_frame>;

/// Coroutines, and tasks that may have none yet. They are only ever compared.
using holder_list = std::vector<const void*>;

struct activity {
  /// `request`, `socket`, `task`, `executor`, `job` or `service`.
  const char* kind = "";
  /// A request's method and path. Otherwise empty.
  std::string request{};
  std::string request_id{};
  call_stack stack{};
  bool is_running = false;
  /// The task that it runs, if it does.
  const void* task = nullptr;
};

} // namespace troupe
