/// A census, for `troupe top` and for programs.
#pragma once

#include "actors/insight/census.hpp"

namespace troupe {

[[nodiscard]] std::string as_table(const census& taken);
[[nodiscard]] std::string as_json(const census& taken);

} // namespace troupe
