/// The type of a file.
#pragma once

#include <string_view>

namespace troupe {

/// By the extension, in any letter case.
[[nodiscard]] std::string_view content_type_of(std::string_view path);

} // namespace troupe
