/// A PHP value on its way between threads, or at rest in a Shared entry. `value_format.hpp`
/// describes the bytes.
/// Thread: any; it is plain data.
#pragma once

#include "actors/core/value_format.hpp"

#include <cstdint>
#include <memory>
#include <string>
#include <vector>

namespace troupe {

namespace shared {
class entry;
}

struct value {
  std::string bytes;
  /// The Shared entries in it, which it keeps alive. `bytes` names them by position.
  std::vector<std::shared_ptr<shared::entry>> handles;
  /// Only a value that was read from a store can have another.
  std::uint8_t format = value_format::version;

  bool operator==(const value&) const = default;
};

} // namespace troupe
