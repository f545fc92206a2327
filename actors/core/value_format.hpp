/// The bytes of a serialized value: a tag, then what that tag's comment says. Numbers are
/// little-endian. A text is a `length` and that many bytes.
#pragma once

#include <bit>
#include <cstddef>
#include <cstdint>

namespace troupe::value_format {

static_assert(std::endian::native == std::endian::little);

/// Stores keep values across releases. So a change below needs a new version, and the decoder must
/// go on reading the old ones.
inline constexpr std::uint8_t version = 1;

enum class tag : std::uint8_t {
  null,
  no,
  yes,
  /// 8 bytes.
  integer,
  /// 8 bytes, IEEE 754.
  real,
  /// A text.
  string,
  /// A `length`, and that many values. Their keys count from 0.
  list,
  /// A `length`, and that many pairs: an `integer` or a `string`, then a value.
  map,
  /// Two texts: the enum's name and the case's.
  enum_case,
  /// A `length`, which is a position in `value::handles`.
  handle,
};

using length = std::uint32_t;

/// Arrays inside one another.
inline constexpr std::size_t max_depth = 512;

/// Whatever limit a caller gives.
inline constexpr std::size_t max_bytes = std::size_t{1} << 30;

} // namespace troupe::value_format
