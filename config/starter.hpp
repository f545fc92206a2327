/// The settings and the worker script that an application starts with: `troupe init` writes them,
/// and `troupe serve DIR` only reads the settings. Their paths are all relative.
#pragma once

#include "config/application.hpp"

#include <string>

namespace troupe {

/// The settings file that is found without being named.
inline constexpr auto usual_settings_file = "troupe.yaml";

/// YAML, with comments. `worker_script` is a name in the document root, or empty for classic mode.
[[nodiscard]] std::string starter_settings(const application& app,
                                           const std::string& worker_script = "");

/// For a framework. It belongs in the document root.
[[nodiscard]] std::string starter_worker_script(const application& app);

} // namespace troupe
