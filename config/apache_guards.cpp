#include "config/apache_guards.hpp"

#include "config/settings_error.hpp"
#include "config/text.hpp"

#include <fstream>
#include <sstream>

namespace troupe {
namespace {

namespace fs = std::filesystem;

/// Enough for `wp-content/uploads/plugin/private`.
constexpr int deepest = 4;

/// A file that opens anything again is more than one pattern could say, so it does not count.
bool closes_folder(const fs::path& htaccess) {
  std::error_code absent;
  if (!fs::is_regular_file(htaccess, absent))
    return false;
  bool closes = false;
  bool is_for_some = false;
  std::ifstream file{htaccess};
  for (std::string line; std::getline(file, line);) {
    std::istringstream words{lower_case(line.substr(line.starts_with("\xef\xbb\xbf") ? 3 : 0))};
    std::string first;
    std::string second;
    std::string third;
    words >> first >> second >> third;
    if ((first == "allow" && third == "all") || (first == "require" && third == "granted"))
      return false;
    if (first.starts_with("<files") || first.starts_with("<limit") || first == "<if")
      is_for_some = true;
    else if (first.starts_with("</files") || first.starts_with("</limit") || first == "</if>")
      is_for_some = false;
    else if (!is_for_some)
      closes |= first == "require" || (first == "deny" && third == "all");
  }
  return closes;
}

void search(const fs::path& folder, const std::string& name, int depth,
            std::set<std::string>& closed) {
  if (closes_folder(folder / ".htaccess")) {
    closed.insert(name);
    return;
  }
  if (depth == deepest)
    return;
  std::error_code unreadable;
  for (const auto& each : fs::directory_iterator{folder, unreadable})
    if (const std::string next = each.path().filename();
        !next.starts_with('.') && next != "node_modules" && each.is_directory(unreadable))
      search(each, (fs::path{name} / next).native(), depth + 1, closed);
}

} // namespace

std::set<std::string> folders_closed_by_htaccess(const fs::path& root) {
  std::set<std::string> closed;
  search(root, "/", 0, closed);
  if (closed.contains("/"))
    throw settings_error{(root / ".htaccess").lexically_normal(),
                         "it guards the whole site, and Troupe does not follow it. Move it aside, "
                         "run `troupe init`, and put the guard among the rules in troupe.yaml"};
  return closed;
}

} // namespace troupe
