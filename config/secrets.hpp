/// Which php.ini values must not be printed.
#pragma once

#include <string_view>

namespace troupe {

/// Extensions bring directives of their own, so this errs on the side of hiding.
[[nodiscard]] bool may_be_secret(std::string_view directive, std::string_view value);

} // namespace troupe
