/// Which release of an application the settings name.
#pragma once

#include "config/settings.hpp"

namespace troupe {

/// Resolves the links in the paths of code. Workers that start later then run the same release,
/// wherever a `current` link has come to point.
void pin_release(settings& config);

} // namespace troupe
