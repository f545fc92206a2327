/// The words that go with a status.
#pragma once

#include <string_view>

namespace troupe {

/// Empty for a status that has none.
[[nodiscard]] std::string_view reason_phrase(int status);

} // namespace troupe
