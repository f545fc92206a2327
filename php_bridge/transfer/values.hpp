/// PHP values to bytes and back, for crossing threads.
/// Thread: a PHP thread, inside `native`.
#pragma once

#include "actors/core/value.hpp"
#include "php_bridge/engine/boundary.hpp"

#include <cstddef>
#include <cstdint>
#include <limits>
#include <optional>
#include <string>

namespace troupe::php {

/// Why a value cannot leave its thread. The caller knows its name, and words the message.
struct value_refusal {
  enum class kind : std::uint8_t { object, resource, recursive, too_deep, too_large };

  kind why;
  /// For `object`, its class.
  std::string class_name{};

  /// Such as "an object of class User".
  [[nodiscard]] std::string describe() const;
};

/// Fills `into`, which must be empty. No value may pass 1 GiB, whatever `max_bytes` is.
[[nodiscard]] std::optional<value_refusal>
encode(const zval& source, value& into,
       std::size_t max_bytes = std::numeric_limits<std::size_t>::max());

/// May autoload the class of an enum case. Raises `SharedException` if that case does not exist,
/// or if the bytes are damaged.
[[nodiscard]] owned decode(const value& source);

} // namespace troupe::php
