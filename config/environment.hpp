/// The environment variables, as a source of settings.
#pragma once

#include "config/table.hpp"

#include <map>
#include <string>
#include <vector>

namespace troupe {

using environment = std::map<std::string, std::string>;

/// Thread: before any other starts, since PHP's `putenv()` changes it.
environment process_environment();

/// What the variables say, by key. An empty variable is an unset one. Adds a line to `warnings`
/// for each that asks for a feature that Troupe lacks.
std::map<std::string, written> read_variables(const environment& variables,
                                              const std::vector<setting>& table,
                                              std::vector<std::string>& warnings);

} // namespace troupe
