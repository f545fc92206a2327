#include "config/own_files.hpp"

#include <algorithm>
#include <cctype>

namespace troupe {
namespace {

namespace fs = std::filesystem;

std::string real_path(const fs::path& path) {
  std::error_code ignored;
  return fs::weakly_canonical(fs::absolute(path), ignored);
}

void hide(const fs::path& path, http_settings& http) {
  if (path.empty() || http.document_root.empty())
    return;
  const auto root = (fs::path{real_path(http.document_root)} / "").native();
  const auto real = real_path(path);
  if (!real.starts_with(root))
    return;
  const auto pattern = pattern_covering(real.substr(root.size() - 1));
  const bool is_hidden_anyway = pattern.find("/.") != std::string::npos;
  if (!is_hidden_anyway && std::ranges::count(http.deny_paths, pattern) == 0)
    http.deny_paths.push_back(pattern);
}

} // namespace

std::string pattern_covering(std::string path) {
  const auto is_special = [](unsigned char each) {
    const bool is_in_utf8 = each >= 0x80 && each < 0xf8;
    return !is_in_utf8 && std::isalnum(each) == 0 &&
           std::string_view{"/._-"}.find(static_cast<char>(each)) == std::string_view::npos;
  };
  std::ranges::replace_if(path, is_special, '?');
  return path;
}

void hide_own_files(settings& config, const fs::path& settings_file) {
  for (const auto& path : {settings_file, config.state_dir}) {
    if (config.sites.empty())
      hide(path, config.http);
    for (auto& site : config.sites)
      hide(path, site.http);
  }
}

} // namespace troupe
