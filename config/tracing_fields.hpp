/// The types of setting that OpenTelemetry's variables have.
/// Lifetime: as for any field.
#pragma once

#include "config/field.hpp"

#include <optional>

namespace troupe {

/// `NAME=VALUE,...`, with percent escapes. Nothing if it is malformed, or has a control character.
[[nodiscard]] std::optional<named_texts> parse_pairs(std::string_view text);

namespace as {

field pairs(std::string& member);
field secret_pairs(std::string& member);

/// No text leaves the member empty.
field web_url(std::string& member);

/// From 0 to 1.
field fraction(double& member);

} // namespace as
} // namespace troupe
