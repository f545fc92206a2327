/// The settings table, written out for people.
#pragma once

#include "config/settings.hpp"

#include <string>

namespace troupe {

/// Every setting, as a YAML file that loads to the same values. One that may be a secret has the
/// tag `!hidden` in its place, which the loader refuses.
std::string settings_as_yaml(settings config);

/// The manual's reference, in Markdown: one table for each section.
std::string settings_reference();

} // namespace troupe
