#include "php_bridge/transfer/edits.hpp"

#include "php_bridge/engine/zend.hpp"

#include <chrono>
#include <filesystem>
#include <unordered_map>

namespace troupe::php {
namespace {

using std::chrono::steady_clock;

struct watched_file {
  std::filesystem::path path;
  /// When the file was last found to hold the version.
  std::optional<std::filesystem::file_time_type> written{};
};

thread_local std::unordered_map<code_version, watched_file> watched;
thread_local steady_clock::time_point next_look;

bool is_on(std::string_view directive) noexcept {
  auto* const setting = zend_ini_str(directive.data(), directive.size(), false);
  return setting && zend_ini_parse_bool(setting);
}

bool is_time_to_look() noexcept {
  if (!is_on("opcache.enable"))
    return true;
  const auto now = steady_clock::now();
  if (!is_on("opcache.validate_timestamps") || now < next_look)
    return false;
  next_look = now + std::chrono::seconds{INI_INT("opcache.revalidate_freq")};
  return true;
}

bool is_edited(watched_file& file, code_version version) {
  std::error_code missing;
  const auto written = std::filesystem::last_write_time(file.path, missing);
  if (file.written == written)
    return false;
  if (version_on_disk(file.path) != version)
    return true;
  file.written = written;
  return false;
}

} // namespace

void watch_for_edits(const std::string& path, code_version version) {
  if (path.starts_with('/')) // The rest belong to stream wrappers.
    watched.try_emplace(version, watched_file{path});
}

std::optional<std::string> find_edited_file(const std::function<bool(code_version)>& is_wanted) {
  if (is_time_to_look())
    for (auto& [version, file] : watched)
      if (!is_wanted(version) && is_edited(file, version))
        return file.path;
  return std::nullopt;
}

} // namespace troupe::php
