/// The PHP files that paths on the command line stand for.
#pragma once

#include <filesystem>
#include <set>
#include <string>
#include <vector>

namespace troupe {

/// A file counts whatever its name; a directory gives its `*.php` files, at any depth. Throws if a
/// path cannot be read, or holds none.
std::set<std::filesystem::path> php_files_in(const std::vector<std::string>& paths);

std::string read_source(const std::filesystem::path& file);

} // namespace troupe
