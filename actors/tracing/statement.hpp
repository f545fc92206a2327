/// An SQL statement without its values.
#pragma once

#include <cstddef>
#include <cstdint>
#include <string>
#include <string_view>

namespace troupe::tracing {

enum class dialect : std::uint8_t { mysql, postgresql, sqlite, other };

/// Each literal becomes `?`, and comments go. Where a server's mode would decide how a literal is
/// read, the rest of the statement goes too. It stops once it has more than `most`, unless that is
/// zero.
[[nodiscard]] std::string without_values(std::string_view sql, dialect of, std::size_t most = 0);

/// Its first word, in upper case.
[[nodiscard]] std::string operation_of(std::string_view masked);

} // namespace troupe::tracing
