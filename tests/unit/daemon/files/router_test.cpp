#include "daemon/files/router.hpp"

#include <doctest/doctest.h>

#include <cstdlib>
#include <filesystem>
#include <fstream>
#include <string>

namespace troupe {
namespace {

namespace fs = std::filesystem;

/// A document root, `public`, with a secret beside it.
class tree {
public:
  tree() {
    auto name = (fs::canonical(fs::temp_directory_path()) / "troupe-router-XXXXXX").string();
    REQUIRE(mkdtemp(name.data()) != nullptr);
    top_ = name;
    for (const char* file :
         {"secret.txt", "worker.php", "public-old/a.txt", "public/a.php", "public/LOUD.PHP",
          "public/a.css", "public/a b%41.txt", "public/LICENSE", "public/view.phtml", "public/.env",
          "public/app.html", "public/blog/index.php", "public/blog/index.html",
          "public/docs/index.html", "public/.well-known/acme/token", "public/.well-known/x.php"})
      add(file);
    fs::create_symlink("../secret.txt", top_ / "public/out.txt");
    fs::create_symlink("..", top_ / "public/up");
    fs::create_symlink("../public-old", top_ / "public/old");
    fs::create_symlink("a.css", top_ / "public/alias.css");
    fs::create_symlink("a.php", top_ / "public/source.txt");
    fs::create_symlink("loop", top_ / "public/loop");
    fs::create_symlink("public", top_ / "current");
  }
  tree(const tree&) = delete;
  tree& operator=(const tree&) = delete;
  ~tree() { fs::remove_all(top_); }

  void add(const std::string& file) const {
    fs::create_directories((top_ / file).parent_path());
    std::ofstream{top_ / file} << file;
  }

  void set_entry(const std::string& file) { entry_ = top_ / file; }
  void set_root(const std::string& directory) { root_ = directory; }

  /// The route in words, such as `run public/a.php as /a.php + /tail`.
  [[nodiscard]] std::string operator()(std::string_view path) const {
    settings config;
    config.http.document_root = top_ / root_;
    config.php.entry = entry_;
    const auto found = router{config}.resolve(path);
    if (found.what == route::action::bad_request)
      return "400";
    if (found.what == route::action::not_found)
      return "404";
    if (found.what == route::action::redirect)
      return "go to " + found.name;
    const auto file = found.filename.substr(top_.string().size() + 1);
    if (found.what == route::action::send_file)
      return "send " + file;
    return "run " + file + " as " + found.name + (found.path_info.empty() ? "" : " + ") +
           found.path_info;
  }

private:
  fs::path top_;
  fs::path entry_;
  std::string root_ = "public";
};

TEST_CASE("router: without an entry file, a path names a file, an index or a script's tail") {
  const tree site;
  CHECK(site("/a.php") == "run public/a.php as /a.php");
  CHECK(site("/a.php/x/y.css") == "run public/a.php as /a.php + /x/y.css");
  CHECK(site("/%61.php/caf%C3%A9") == "run public/a.php as /a.php + /café");
  CHECK(site("//a.css") == "send public/a.css");
  CHECK(site("/LICENSE") == "send public/LICENSE");
  CHECK(site("/blog/") == "run public/blog/index.php as /blog/index.php");
  CHECK(site("/docs") == "go to /docs/");
  CHECK(site("/docs/") == "send public/docs/index.html");
  CHECK(site("/a.css/x.php") == "404");
  CHECK(site("/") == "404");

  site.add("public/index.html");
  CHECK(site("/nothing") == "send public/index.html");
  site.add("public/index.php");
  CHECK(site("/nothing") == "run public/index.php as /index.php");
}

TEST_CASE("router: a PHP entry file takes everything but the static files") {
  tree site;
  site.add("public/index.php");
  site.set_entry("public/index.php");
  CHECK(site("/a.css") == "send public/a.css");
  CHECK(site("/.well-known/acme/token") == "send public/.well-known/acme/token");
  CHECK(site("/index.php/tail") == "run public/index.php as /index.php + /tail");
  for (const char* path : {"/", "/users/7", "/missing.css", "/a.php", "/a.php/x.css", "/LOUD.PHP",
                           "/LICENSE", "/view.phtml", "/index.phpx"})
    CHECK_MESSAGE(site(path) == "run public/index.php as /index.php", std::string{path});

  site.set_entry("public/../worker.php");
  CHECK(site("/x") == "run worker.php as /worker.php");
}

TEST_CASE("router: any other entry file takes the paths that have no extension") {
  tree site;
  site.set_entry("public/app.html");
  CHECK(site("/users/7") == "send public/app.html");
  CHECK(site("/a.css") == "send public/a.css");
  CHECK(site("/a.php") == "run public/a.php as /a.php");
  CHECK(site("/missing.css") == "404");
}

TEST_CASE("router: a path is decoded once") {
  const tree site;
  CHECK(site("/a%20b%2541.txt") == "send public/a b%41.txt");
  CHECK(site("/%2561.css") == "404");
  for (const char* path : {"/a.css%00", "/a.php%00.css", "/%", "/%4", "/%zz", "/%-1", "", "a.css"})
    CHECK_MESSAGE(site(path) == "400", std::string{path});
}

TEST_CASE("router: no mode gives out what is hidden or outside the root") {
  for (const std::string entry : {"", "public/index.php", "public/app.html"}) {
    tree site;
    site.add("public/index.php");
    if (!entry.empty())
      site.set_entry(entry);
    for (const std::string path :
         {"/../secret.txt", "/%2e%2e/secret.txt", "/blog%2F..%2F..%2Fsecret.txt", "/.env",
          "/./a.css", "/.well-known/", "/.well-known/../.env", "/.well-known/x.php", "/out.txt",
          "/up/secret.txt", "/up/missing.txt", "/old/a.txt", "/source.txt"})
      CHECK_MESSAGE(site(path) == "404", entry, ": ", path);
  }
}

TEST_CASE("router: PHP source is run or hidden, never sent") {
  const tree site;
  CHECK(site("/LOUD.PHP") == "run public/LOUD.PHP as /LOUD.PHP");
  CHECK(site("/a.php/") == "run public/a.php as /a.php + /");
  CHECK(site("/view.phtml") == "404");
  CHECK(site("/.well-known/x.php/tail") == "404");
}

TEST_CASE("router: links inside the root work, and the root may be one") {
  tree site;
  site.set_root("current");
  CHECK(site("/alias.css") == "send public/a.css");
  CHECK(site("/loop") == "404");
}

} // namespace
} // namespace troupe
