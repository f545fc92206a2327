/// For text that goes where only UTF-8 may.
#pragma once

#include <string>
#include <string_view>

namespace troupe {

[[nodiscard]] bool is_utf8(std::string_view bytes) noexcept;

/// Without the bytes that are no part of a character.
[[nodiscard]] std::string only_utf8(std::string_view bytes);

} // namespace troupe
