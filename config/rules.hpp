/// The rows of one entry under `rules`, and what must hold between them.
/// Lifetime: the rows refer to the rule that they were made for.
#pragma once

#include "config/table.hpp"

#include <string>
#include <vector>

namespace troupe {

/// A key that is not given leaves its member as it is.
std::vector<setting> rule_table(rule_settings& rule, const std::string& key);

/// Fills in the defaults. Throws `settings_error`.
void complete_rule(rule_settings& rule);

} // namespace troupe
