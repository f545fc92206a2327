#include "daemon/files/router.hpp"

#include "daemon/syntax/url_path.hpp"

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
  file_version version{};
};

/// Walks down from the root, at one system call a segment unless it meets a symbolic link.
place locate(const file_tree& tree, std::string_view path) {
  auto filename = tree.root;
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
      const auto holds_it = [&](const std::string& top) { return is_within(top, filename); };
      if (!holds_it(tree.root) && std::ranges::none_of(tree.link_targets, holds_it))
        return {.is = place::kind::outside_root};
    }
    if (S_ISREG(status.st_mode))
      return {.is = place::kind::file,
              .filename = std::move(filename),
              .name_size = end,
              .version = file_version{status}};
    if (!S_ISDIR(status.st_mode))
      return {};
  }
  return {.is = place::kind::directory, .filename = std::move(filename)};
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
  auto chosen = route_to(std::move(found.filename), name, tail);
  if (chosen.what == action::send_file)
    chosen.version = found.version;
  return chosen;
}

std::optional<route> find_index(const file_tree& tree, const std::string& directory) {
  for (const char* index : {"index.php", "index.html"}) {
    const auto path = directory + index;
    if (auto found = route_to(locate(tree, path), path))
      return found;
  }
  return std::nullopt;
}

/// Certificate challenges and the like have no extension, but are files all the same.
bool looks_like_file(std::string_view path) {
  return !extension_of(path).empty() || is_well_known(path);
}

/// What a pattern names before its first wildcard.
std::string_view fixed_part(std::string_view pattern) {
  const auto wildcard = pattern.find_first_of("*?");
  return wildcard == pattern.npos ? pattern : pattern.substr(0, pattern.rfind('/', wildcard));
}

/// Whether `pattern` covers a file, by the name that the URL gave it or by its place on disk.
/// Otherwise a link would be a way round.
bool covers_file(const file_tree& tree, std::string_view pattern, const route& found) {
  const std::string_view filename = found.filename;
  if (glob_covers(pattern, found.name) ||
      (is_within(tree.root, filename) && glob_covers(pattern, filename.substr(tree.root.size()))))
    return true;

  // The pattern's fixed part may itself be a link.
  const auto fixed = fixed_part(pattern).size();
  const auto top = locate(tree, pattern.substr(0, fixed)).filename;
  return !top.empty() && is_within(top, filename) &&
         (fixed == pattern.size() ||
          glob_covers(pattern.substr(fixed), filename.substr(top.size())));
}

/// The same for a path that an application routes, and may take the dot segments out of.
bool covers_route(std::string_view pattern, const std::string& path) {
  return glob_covers(pattern, path) ||
         (is_hidden(path) &&
          glob_covers(pattern, std::filesystem::path{path}.lexically_normal().native()));
}

} // namespace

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

std::string find_file(const file_tree& tree, std::string_view path) {
  auto found = locate(tree, path);
  return found.is == place::kind::file && found.name_size == path.size() ? std::move(found.filename)
                                                                         : "";
}

router::router(const settings& config)
    : denied_paths_{config.http.deny_paths}, denied_scripts_{config.http.deny_scripts} {
  const auto& http = config.http;
  const auto& entry = config.php.entry;
  tree_.root = real_path(http.document_root.empty() ? entry.parent_path() : http.document_root);
  for (const auto& target : http.symlink_allow_paths)
    tree_.link_targets.push_back(real_path(target));
  if (http.deny_fallback.starts_with('/'))
    deny_fallback_ = {action::run_script, real_path(tree_.root + http.deny_fallback),
                      http.deny_fallback};
  if (entry.empty())
    return;
  const auto place = real_path(entry.parent_path()) + '/' + entry.filename().string();
  const auto name = place.substr(is_within(root(), place) ? root().size() : place.rfind('/'));
  entry_ = route_to(real_path(entry), name);
  mode_ = is_script(name) ? mode::front_controller : mode::single_page;
  if (http.document_root.empty())
    mode_ = mode::entry_only;
}

route router::resolve(std::string_view path) const {
  const auto decoded = decode_path(path);
  if (!decoded)
    return {.what = action::bad_request};

  auto found = find(*decoded);
  for (const auto& pattern : denied_paths_)
    if (denies_path(pattern, *decoded, found))
      return denial(pattern, *decoded);
  for (const auto& pattern : denied_scripts_)
    if (denies_script(pattern, *decoded, found))
      return denial(pattern, *decoded);
  return found;
}

route router::find(const std::string& path) const {
  if (mode_ == mode::entry_only)
    return entry_for(path);
  if (is_hidden(path) || (is_well_known(path) && is_script(path)))
    return {};
  if (mode_ == mode::front_controller)
    return front_controller(path);
  return mode_ == mode::single_page ? single_page(path) : traditional(path);
}

// What is missing is denied too, or the answer would tell what exists.
bool router::denies_path(const std::string& pattern, const std::string& path,
                         const route& found) const {
  if (covers_route(pattern, path))
    return true;
  if (found.what != action::run_script && found.what != action::send_file)
    return false;

  if (const auto rest = own_route(path, found); rest && covers_route(pattern, *rest))
    return true;
  return found.filename != entry_.filename && covers_file(tree_, pattern, found);
}

// To the script that takes every path, `/index.php/admin` is `/admin`.
std::optional<std::string> router::own_route(const std::string& path, const route& found) const {
  if (found.filename.empty() || (found.filename != entry_.filename && found.name != "/index.php") ||
      !path.starts_with(found.name))
    return std::nullopt;
  const auto rest = path.substr(found.name.size());
  return rest.starts_with('/') ? rest : '/' + rest;
}

bool router::exists(const std::string& path) const {
  if (mode_ == mode::entry_only)
    return false;
  const auto where = locate(tree_, path);
  return where.is == place::kind::directory ||
         (where.is == place::kind::file &&
          (where.name_size == path.size() || is_script(path.substr(0, where.name_size))));
}

std::vector<std::string> router::names_of(const route& found, std::string_view glob) const {
  const auto& filename = found.filename;
  if (filename.empty() || filename == entry_.filename)
    return {};
  std::vector names{found.name};
  for (const auto fixed : {std::string_view{}, fixed_part(glob)})
    if (const auto top = locate(tree_, fixed).filename; !top.empty() && is_within(top, filename))
      names.push_back(std::string{fixed} + filename.substr(top.size()));
  return names;
}

bool router::denies_script(const std::string& pattern, const std::string& path,
                           const route& found) const {
  // With a script as the entry, no other runs.
  if (entry_.what == action::run_script || mode_ == mode::entry_only)
    return false;
  return (is_script(path) && !is_hidden(path) && glob_covers(pattern, path)) ||
         (found.what == action::run_script && covers_file(tree_, pattern, found));
}

route router::denial(const std::string& pattern, const std::string& path) const {
  auto stand_in = deny_fallback_;
  stand_in.denied_path = path;
  stand_in.denied_by = pattern;
  return stand_in;
}

route router::traditional(const std::string& path) const {
  auto where = locate(tree_, path);
  const bool is_directory = where.is == place::kind::directory;
  auto found = is_directory ? find_index(tree_, path.ends_with('/') ? path : path + '/')
                            : route_to(std::move(where), path);
  // Without the slash, the index's relative links would lead one level too high.
  if (is_directory && found && found->what != action::not_found && !path.ends_with('/'))
    return {.what = action::redirect, .name = path + '/'};
  if (!found && path != "/")
    found = find_index(tree_, "/");
  return std::move(found).value_or(route{});
}

route router::front_controller(const std::string& path) const {
  if (looks_like_file(path) && !is_php_source(path)) {
    // No script but the entry runs, not even as `/other.php/tail.css`.
    auto found = route_to(locate(tree_, path), path);
    if (found && found->what != action::run_script)
      return std::move(*found);
  }
  return entry_for(path);
}

route router::entry_for(const std::string& path) const {
  auto entry = entry_;
  if (is_within(entry.name, path))
    entry.path_info = path.substr(entry.name.size());
  return entry;
}

route router::single_page(const std::string& path) const {
  return looks_like_file(path) ? route_to(locate(tree_, path), path).value_or(route{}) : entry_;
}

} // namespace troupe
