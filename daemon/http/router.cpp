#include "daemon/http/router.hpp"

#include "daemon/http/url_path.hpp"

#include <sys/stat.h>

#include <algorithm>
#include <filesystem>
#include <optional>
#include <utility>

namespace troupe {

namespace {

using action = route::action;

/// Where a path leads on disk.
struct place {
  enum class kind : std::uint8_t { missing, outside_root, directory, file };

  kind is = kind::missing;
  std::string filename{};
  /// How much of the path names the file. The rest went on past it.
  std::size_t name_size = 0;
};

std::string real_path(const std::filesystem::path& path) {
  std::error_code ignored;
  auto real = std::filesystem::weakly_canonical(path, ignored).string();
  if (real.ends_with('/'))
    real.pop_back();
  return real;
}

bool is_within(std::string_view root, std::string_view path) {
  return path.starts_with(root) && (path.size() == root.size() || path[root.size()] == '/');
}

/// Walks down from the root, at one system call a segment unless it meets a symbolic link.
place locate(const std::string& root, std::string_view path) {
  auto filename = root;
  for (std::size_t start = 0; start + 1 < path.size();) {
    const auto end = std::min(path.find('/', start + 1), path.size());
    filename += path.substr(start, end - start);
    start = end;

    struct stat status {};
    if (lstat(filename.c_str(), &status) != 0)
      return {};
    if (S_ISLNK(status.st_mode)) {
      if (stat(filename.c_str(), &status) != 0)
        return {};
      filename = real_path(filename);
      if (!is_within(root, filename))
        return {.is = place::kind::outside_root};
    }
    if (S_ISREG(status.st_mode))
      return {.is = place::kind::file, .filename = std::move(filename), .name_size = end};
    if (!S_ISDIR(status.st_mode))
      return {};
  }
  return {.is = place::kind::directory};
}

/// The one place that decides between running a file, sending it and hiding it.
route route_to(std::string filename, std::string_view name, std::string_view tail = {}) {
  if (is_script(name) && !is_well_known(name))
    return {action::run_script, std::move(filename), std::string{name}, std::string{tail}};
  if (is_php_source(name) || is_php_source(filename))
    return {};
  return {action::send_file, std::move(filename), std::string{name}};
}

/// Nothing if there is no such file, so that the caller may look elsewhere.
std::optional<route> route_to(place found, std::string_view path) {
  if (found.is == place::kind::outside_root)
    return route{};
  if (found.is != place::kind::file)
    return std::nullopt;
  const auto name = path.substr(0, found.name_size);
  const auto tail = path.substr(found.name_size);
  if (!tail.empty() && !is_script(name))
    return std::nullopt;
  return route_to(std::move(found.filename), name, tail);
}

std::optional<route> find_index(const std::string& root, const std::string& directory) {
  for (const char* index : {"index.php", "index.html"}) {
    const auto path = directory + index;
    if (auto found = route_to(locate(root, path), path))
      return found;
  }
  return std::nullopt;
}

/// Certificate challenges and the like have no extension, but are files all the same.
bool looks_like_file(std::string_view path) {
  return !extension_of(path).empty() || is_well_known(path);
}

} // namespace

router::router(const settings& config) : root_{real_path(config.http.document_root)} {
  const auto& entry = config.php.entry;
  if (entry.empty())
    return;
  const auto place = real_path(entry.parent_path()) + '/' + entry.filename().string();
  const auto name = place.substr(is_within(root_, place) ? root_.size() : place.rfind('/'));
  entry_ = route_to(real_path(entry), name);
  mode_ = is_script(name) ? mode::front_controller : mode::single_page;
}

route router::resolve(std::string_view path) const {
  const auto decoded = decode_path(path);
  if (!decoded)
    return {.what = action::bad_request};
  if (is_hidden(*decoded) || (is_well_known(*decoded) && is_script(*decoded)))
    return {};

  if (mode_ == mode::front_controller)
    return front_controller(*decoded);
  return mode_ == mode::single_page ? single_page(*decoded) : traditional(*decoded);
}

route router::traditional(const std::string& path) const {
  auto where = locate(root_, path);
  auto found = where.is == place::kind::directory
                   ? find_index(root_, path.ends_with('/') ? path : path + '/')
                   : route_to(std::move(where), path);
  if (!found && path != "/")
    found = find_index(root_, "/");
  return std::move(found).value_or(route{});
}

route router::front_controller(const std::string& path) const {
  if (looks_like_file(path) && !is_php_source(path)) {
    // No script but the entry runs, not even as `/other.php/tail.css`.
    auto found = route_to(locate(root_, path), path);
    if (found && found->what != action::run_script)
      return std::move(*found);
  }
  auto entry = entry_;
  if (is_within(entry.name, path))
    entry.path_info = path.substr(entry.name.size());
  return entry;
}

route router::single_page(const std::string& path) const {
  return looks_like_file(path) ? route_to(locate(root_, path), path).value_or(route{}) : entry_;
}

} // namespace troupe
