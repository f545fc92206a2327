/// A profile, in the forms that people and their tools read.
#pragma once

#include "actors/insight/profiler.hpp"

namespace troupe {

/// For `pprof`.
[[nodiscard]] std::string as_pprof(const profile& taken);

/// A line for each stack: its functions from the outermost, with `;` between, and its samples.
[[nodiscard]] std::string as_collapsed(const profile& taken);

/// A page that needs nothing else.
[[nodiscard]] std::string as_flame_graph(const profile& taken);

} // namespace troupe
