/// Where a command's settings come from. A *settings path* is a settings file; or an application's
/// directory, for the settings that suit it; or empty, for none.
#pragma once

#include "config/load.hpp"

#include <filesystem>

namespace troupe {

/// Looks for `troupe.yaml` in `given` if that is a directory, or in the working one if it is empty.
[[nodiscard]] std::filesystem::path choose_settings_path(const std::filesystem::path& given);

/// `sources.file` is a settings path.
[[nodiscard]] loaded_settings load_settings_path(settings_sources sources);

} // namespace troupe
