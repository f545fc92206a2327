/// Turns a file into one YAML document, or says why it is not one.
#pragma once

#include <yaml-cpp/yaml.h>

#include <filesystem>
#include <string>

namespace troupe {

/// Throws `settings_error`.
std::string read_yaml_text(const std::filesystem::path& file);

/// Throws `settings_error`, which names `file`. An empty text gives a null node.
YAML::Node parse_yaml_document(std::string text, const std::filesystem::path& file);

/// `FILE:LINE`.
std::string place_in(const std::filesystem::path& file, const YAML::Mark& mark);

} // namespace troupe
