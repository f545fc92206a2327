/// The environment as the current `process_state` has it. The process's own never changes, so any
/// thread may read it at any time. `getenv` is replaced to match.
#pragma once

#include <string>
#include <vector>

namespace troupe {

/// `NAME=value` for each variable.
std::vector<std::string> environment_lines();

} // namespace troupe
