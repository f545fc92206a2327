/// Finds the folders that an application counts on Apache to keep closed.
#pragma once

#include <filesystem>
#include <set>
#include <string>

namespace troupe {

/// Those near the top whose `.htaccess` keeps the public out of the whole folder, each as `/a/b`.
/// Throws `settings_error` if the root's own does, since nothing would be left to serve.
[[nodiscard]] std::set<std::string> folders_closed_by_htaccess(const std::filesystem::path& root);

} // namespace troupe
