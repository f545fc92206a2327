/// Makes a `settings` from the defaults, then the YAML file, then the environment.
/// It changes nothing outside its result, so it is as safe in a running daemon as at the start.
#pragma once

#include "config/environment.hpp"
#include "config/settings.hpp"
#include "config/settings_error.hpp"

#include <filesystem>
#include <optional>
#include <string>
#include <vector>

namespace troupe {

struct settings_sources {
  /// Empty for none.
  std::filesystem::path file{};
  environment variables{};
  /// Whether the document root and the entry file must exist. A script that is run needs neither.
  bool needs_site = true;
  /// If not empty, it is read in place of `file`, which still gives the name and the directory.
  std::filesystem::path copy{};
  /// If there is one, it stands for the contents of `file`, which need not exist.
  std::optional<std::string> text{};
};

struct loaded_settings {
  settings config;
  /// For the log, which cannot start until the settings are known.
  std::vector<std::string> warnings;
};

/// Throws `settings_error` at the first fault, even in a value that a variable overrides.
loaded_settings load_settings(const settings_sources& sources);

} // namespace troupe
