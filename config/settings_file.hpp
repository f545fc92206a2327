/// Reads the YAML file against the table. It checks keys and shapes; the fields check the values.
#pragma once

#include "config/table.hpp"

#include <filesystem>
#include <map>
#include <string>
#include <vector>

namespace troupe {

/// What the file says, by key. The entries of `executors` are each name, and where it stands;
/// those of `shared.stores` are each key. Throws `settings_error`.
std::map<std::string, written> read_settings_file(const std::filesystem::path& file,
                                                  const std::filesystem::path& text_in,
                                                  const std::vector<setting>& table);

} // namespace troupe
