/// Notices when a file whose declarations an async thread holds is edited. The thread cannot take
/// them back, and a later request must not find them stale.
/// Thread: one async thread.
#pragma once

#include "actors/code/sources.hpp"

#include <functional>

namespace troupe::php {

void watch_for_edits(const std::string& path, code_version version);

/// The path of an edited file, other than the versions that the dispatcher itself has.
/// It looks as often as OPcache's settings say, and with OPcache off, every time.
std::optional<std::string> find_edited_file(const std::function<bool(code_version)>& is_wanted);

} // namespace troupe::php
