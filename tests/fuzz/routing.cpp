#include "daemon/files/router.hpp"
#include "daemon/syntax/url_path.hpp"
#include "tests/fuzz/fuzzing.hpp"

#include <cassert>
#include <filesystem>
#include <fstream>

using namespace troupe;
namespace fs = std::filesystem;

namespace {

/// One router for each mode, on a site that it makes in the current directory.
std::vector<router> make_routers() {
  const auto root = fs::current_path() / "site/public";
  fs::remove_all(root.parent_path());
  for (const char* file :
       {"../secret", "index.php", "a.php", "a.php.bak", "a.css", ".env", "app.html", "d/index.php",
        "d/index.html", "up/b.php", "private/a.sql", ".well-known/x"}) {
    fs::create_directories((root / file).lexically_normal().parent_path());
    const std::ofstream empty{(root / file).lexically_normal()};
  }
  fs::create_symlink("..", root / "out");
  fs::create_symlink("private", root / "in");
  fs::create_symlink("a.php", root / "a.txt");

  std::vector<router> routers;
  for (const std::string entry : {"", "index.php", "app.html"}) {
    settings config;
    config.http.document_root = root;
    config.http.deny_scripts = {"/up/**"};
    config.http.deny_paths = {"/private"};
    config.php.entry = entry.empty() ? fs::path{} : root / entry;
    routers.emplace_back(config);
  }
  return routers;
}

void check(const route& found, const std::string& root) {
  using enum route::action;
  if (found.what == send_file || found.what == run_script)
    assert(found.filename.starts_with(root + '/') && !found.filename.ends_with("/.env") &&
           !found.filename.ends_with("/private/a.sql"));
  if (found.what == send_file)
    assert(found.filename.find(".php", root.size()) == std::string::npos);
  if (found.what == run_script)
    assert(found.filename.ends_with(".php") && !found.filename.ends_with("/up/b.php"));
  if (found.what == redirect)
    assert(found.name.starts_with('/') && !found.name.starts_with("//"));
}

} // namespace

void try_input(std::string_view input) {
  static const auto routers = make_routers();
  for (const auto& each : routers)
    check(each.resolve(input), each.root());
  if (const auto path = decode_path(input))
    assert(decode_path(encode_path(*path)) == path);
}
