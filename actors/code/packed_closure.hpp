/// A closure as another thread can find it: which code, in which class, and with what captures.
/// Thread: any; it is plain data.
#pragma once

#include "actors/code/sources.hpp"
#include "actors/core/value.hpp"

#include <vector>

namespace troupe {

struct class_reference {
  /// Empty for no class.
  std::string name{};
  std::string key{};
  /// An anonymous class has no name in common between threads, so one of its methods names it.
  source_ptr anonymous_in{};
  std::uintptr_t method = 0;
};

struct closure_code {
  /// Null for preloaded code, where `ordinal` is the address of the opcodes.
  source_ptr code{};
  std::uintptr_t ordinal = 0;
  /// For `f(...)` and `C::f(...)`, in place of the two above.
  std::string function_key{};
  class_reference scope{};
  class_reference called_scope{};
};

/// A `use` or `static` variable.
struct capture {
  /// An arrow function leaves a variable undefined if it finds none to capture.
  enum class form : std::uint8_t { undefined, plain, reference };

  std::uint32_t slot = 0;
  form held_as = form::undefined;
  value content{};
};

struct packed_closure {
  std::shared_ptr<const closure_code> what;
  std::vector<capture> captures{};
};

/// The closure cannot leave its thread.
struct closure_refusal {
  std::string message;
};

} // namespace troupe
