/// Numbers as people write them: `4`, `64MiB`, `1.5 s`.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

namespace troupe {

/// Decimal digits and nothing else.
std::optional<std::uint64_t> parse_count(std::string_view text);

/// In bytes, which is also what a number without a unit means.
std::optional<std::uint64_t> parse_size(std::string_view text);

/// In milliseconds. Only zero may leave its unit out.
std::optional<std::uint64_t> parse_duration(std::string_view text);

/// These use the largest unit that loses nothing.
std::string format_size(std::uint64_t bytes);
std::string format_duration(std::uint64_t milliseconds);

} // namespace troupe
