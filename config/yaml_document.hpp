/// Turns a file into one YAML document, or says why it is not one.
#pragma once

#include <yaml-cpp/yaml.h>

#include <filesystem>
#include <string>

namespace troupe {

/// Throws `settings_error`. An empty file gives a null node.
YAML::Node read_yaml_document(const std::filesystem::path& file);

/// `FILE:LINE`.
std::string place_in(const std::filesystem::path& file, const YAML::Mark& mark);

} // namespace troupe
