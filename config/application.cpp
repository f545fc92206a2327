#include "config/application.hpp"

#include "config/settings_error.hpp"
#include "config/text.hpp"

#include <algorithm>
#include <array>
#include <fstream>
#include <set>
#include <sstream>

namespace troupe {
namespace {

namespace fs = std::filesystem;
using kind = application::kind;

/// The likeliest first. `public` comes before the project itself, since it shows less.
constexpr std::array document_roots{"public", ".", "public_html", "web", "www", "htdocs", "html"};

bool has_extension(const fs::path& file, std::string_view extension) {
  return lower_case(file.extension().native()) == extension;
}

bool has_page(const fs::path& folder) {
  std::error_code absent;
  return std::ranges::any_of(fs::directory_iterator{folder, absent}, [](const fs::path& each) {
    return has_extension(each, ".php") || has_extension(each, ".html");
  });
}

std::string find_document_root(const application& app) {
  if (app.has("wp-load.php"))
    return ".";
  for (const fs::path root : document_roots)
    if (app.has(root / "index.php") || app.has(root / "index.html"))
      return root;
  for (const auto* root : document_roots)
    if (has_page(app.directory / root))
      return root;
  throw settings_error{app.directory, "found nothing to serve: there is no .php or .html file in "
                                      "this directory, or in its public/"};
}

/// Whether no page would be lost if every path without a file went to `index.php`.
bool has_only_index(const application& app) {
  std::set<std::string> without_pages{"vendor", "node_modules", "uploads"};
  if (app.document_root == "." && app.has("composer.json"))
    without_pages.insert({"bin", "config", "src", "templates", "tests", "var", "views"});

  constexpr auto options = fs::directory_options::skip_permission_denied;
  for (fs::recursive_directory_iterator each{app.directory / app.document_root, options}, end;
       each != end; ++each) {
    const std::string name = each->path().filename();
    const bool is_at_top = each.depth() == 0;
    std::error_code broken_link;
    if (name.starts_with('.') || (is_at_top && without_pages.contains(name)))
      each.disable_recursion_pending();
    else if (name == "index.html" || (each->is_symlink() && each->is_directory(broken_link)) ||
             (has_extension(name, ".php") && !(is_at_top && name == "index.php")))
      return false;
  }
  return true;
}

kind kind_of(const application& app) {
  const fs::path root = app.document_root;
  if (!app.has(root / "index.php"))
    return kind::pages;
  if (app.has(root / "wp-load.php") || app.has(root / "wp-config.php"))
    return kind::wordpress;
  // Lumen has Laravel's layout, but not its classes.
  if (root != "." && app.has("artisan") && app.has("bootstrap/app.php"))
    return app.text_of("bootstrap/app.php").find("Laravel\\Lumen") == std::string::npos
               ? kind::laravel
               : kind::front_controller;
  if (root != "." && app.has("bin/console") && app.has("src/Kernel.php"))
    return kind::symfony;
  // An index.php by itself may be the first page of many.
  const bool has_routes = app.has("composer.json") || app.has(root / ".htaccess");
  return has_routes && has_only_index(app) ? kind::front_controller : kind::pages;
}

} // namespace

bool application::has(const fs::path& path) const {
  std::error_code ignored;
  return fs::exists(directory / path, ignored);
}

std::string application::text_of(const fs::path& path) const {
  std::ostringstream text;
  text << std::ifstream{directory / path, std::ios::binary}.rdbuf();
  return std::move(text).str();
}

bool application::lacks_dependencies() const {
  return is_framework() && !has("vendor/autoload.php");
}

std::string application::description() const {
  if (is == kind::wordpress)
    return "WordPress";
  if (is_framework())
    return is == kind::laravel ? "Laravel" : "Symfony";
  return is == kind::pages ? "a plain site" : "a plain site with a front controller";
}

application recognise_application(const fs::path& directory) {
  std::error_code error;
  if (const fs::directory_iterator listing{directory, error}; error)
    throw settings_error{directory, "expected a directory: " + error.message()};
  application app{.is = kind::pages, .directory = directory, .document_root = ""};
  app.document_root = find_document_root(app);
  app.is = kind_of(app);
  return app;
}

} // namespace troupe
