/// Keeps Troupe's own files from being served, where they are under a document root.
#pragma once

#include "config/settings.hpp"

#include <filesystem>
#include <string>

namespace troupe {

/// A pattern for `http.deny_paths` that covers `path`. In YAML's double quotes it is only text.
[[nodiscard]] std::string pattern_covering(std::string path);

/// Adds the settings file, if there is one, and the state directory to each `http.deny_paths`.
void hide_own_files(settings& config, const std::filesystem::path& settings_file);

} // namespace troupe
