/// What a running daemon can take from new settings.
#pragma once

#include "config/settings.hpp"

#include <string>
#include <vector>

namespace troupe {

/// Gives `wanted` the running value of each setting that only a restart can change. Returns the
/// keys of those that differed.
std::vector<std::string> keep_fixed_settings(settings& wanted, settings running);

/// Resolves the links in the paths of code. Workers that start later then run the same release,
/// wherever a `current` link has come to point.
void pin_release(settings& config);

} // namespace troupe
