#include "config/load.hpp"

#include "config/print.hpp"
#include "config/processors.hpp"
#include "config/table.hpp"
#include "scratch_directory.hpp"

#include <set>
#include <sstream>

using namespace troupe;
using namespace std::chrono_literals;
namespace fs = std::filesystem;

namespace {

struct with_a_file {
  scratch_directory home;
  bool needs_site = false;

  [[nodiscard]] settings load(const std::string& yaml, const environment& variables = {}) const {
    return load_settings({home.write("troupe.yaml", yaml), variables, needs_site}).config;
  }

  /// With the scratch directory left out.
  [[nodiscard]] std::string error(const std::string& yaml,
                                  const environment& variables = {}) const {
    try {
      return "no error: " + settings_as_yaml(load(yaml, variables));
    } catch (const settings_error& failure) {
      std::string text = failure.what();
      const auto prefix = home.path().string() + '/';
      for (auto at = text.find(prefix); at != std::string::npos; at = text.find(prefix))
        text.erase(at, prefix.size());
      return text;
    }
  }
};

} // namespace

TEST_CASE("the defaults need no file") {
  const auto config = load_settings({.needs_site = false}).config;
  CHECK(config.http.listen.at(0).address == "127.0.0.1:8080");
  CHECK(config.internal.listen == "127.0.0.1:9090");
  CHECK(config.http.document_root == fs::current_path() / "public");
  CHECK(config.http.max_body_bytes == 64 << 20);
  CHECK(config.php.entry.empty());
  CHECK(config.php.workers == 4 * usable_processors());
  CHECK(config.php.max_fibers == 1024);
  CHECK(config.php.queue_timeout == 10s);
  CHECK(config.async.workers == 0);
}

TEST_CASE_FIXTURE(with_a_file, "a variable overrides the file, unless it is empty") {
  const std::string yaml = "php:\n  workers: 3\n";
  CHECK(load(yaml).php.workers == 3);
  CHECK(load(yaml, {{"PHP_WORKERS", " 5\r"}}).php.workers == 5);
  CHECK(load(yaml, {{"PHP_WORKERS", ""}}).php.workers == 3);
}

TEST_CASE_FIXTURE(with_a_file, "automatic counts follow the final values that they depend on") {
  CHECK(load("", {{"WORKER_MODE_ENABLED", "Yes"}}).php.workers == usable_processors());
  CHECK(load("php: {workers: 2}").php.queue_capacity == 4096);
  CHECK(load("php: {workers: 2}", {{"PHP_WORKERS", "100"}}).php.queue_capacity == 12'800);
  CHECK(load("async: {queue_capacity: 0, workers: 3}").async.queue_capacity == 192);
}

TEST_CASE_FIXTURE(with_a_file, "a bare time has its variable's unit, and is refused in the file") {
  const auto config = load("", {{"DRAIN_TIMEOUT_SECONDS", "7"}, {"QUEUE_WAIT_TIMEOUT_MS", "7"}});
  CHECK(config.php.drain_timeout == 7s);
  CHECK(config.php.queue_timeout == 7ms);
  CHECK(error("php:\n  drain_timeout: 7") ==
        R"(troupe.yaml:2: php.drain_timeout: expected a time such as 10s, from 0 to 1d, got "7")");
}

TEST_CASE_FIXTURE(with_a_file, "a path is relative to where it is written") {
  const std::string yaml = "http: {document_root: ./web/}\nphp: {entry: ../app/worker.php}";
  CHECK(load(yaml).http.document_root.string() == (home.path() / "web").string());
  CHECK(load(yaml).php.entry == home.path() / "app/worker.php");
  CHECK(load(yaml, {{"DOCUMENT_ROOT", "web"}}).http.document_root == fs::current_path() / "web");
  CHECK(load(yaml, {{"ENTRY_FILE", "/srv/a.php"}}).php.entry == "/srv/a.php");

  home.write("release/public/index.php", "");
  fs::create_directory_symlink("release/public", home.path() / "web");
  CHECK(load(yaml).http.document_root == home.path() / "web");
  CHECK(load(yaml).php.entry == home.path() / "release/app/worker.php");
}

TEST_CASE_FIXTURE(with_a_file, "addresses") {
  CHECK(load("http: {listen: 81}").http.listen.at(0).address == "127.0.0.1:81");
  CHECK(load("http: {listen: '[::1]:0'}").http.listen.at(0).address == "[::1]:0");
  CHECK(load("http: {listen: 'localhost:80'}").http.listen.at(0).address == "localhost:80");
  CHECK(load("http: {listen: [81, 'HTTP://a:80']}").http.listen ==
        std::vector<listen_address>{{"127.0.0.1:81"}, {"a:80", "http"}});
  CHECK(load("internal: {listen: off}").internal.listen.empty());
  for (const char* bad :
       {"web", ":80", "1.2.3:80", "::1:80", "a:65536", "ftp://a:80", "http://", "off"})
    CHECK(error("", {{"LISTEN_ADDR", bad}}).starts_with("LISTEN_ADDR: expected HOST:PORT"));
}

TEST_CASE_FIXTURE(with_a_file, "ini values stay text, in order") {
  const auto config = load(R"(
php:
  ini:
    zlib.output_compression: off
    log_errors: true
    error_reporting: E_ALL & ~E_NOTICE
    memory_limit: 256M
    precision: 010
    error_log:
    extension: [a, b]
)");
  CHECK(config.php.ini == named_texts{{"zlib.output_compression", "off"},
                                      {"log_errors", "true"},
                                      {"error_reporting", "E_ALL & ~E_NOTICE"},
                                      {"memory_limit", "256M"},
                                      {"precision", "010"},
                                      {"error_log", ""},
                                      {"extension", "a"},
                                      {"extension", "b"}});
  CHECK(load(settings_as_yaml(config)).php.ini == config.php.ini);
}

TEST_CASE_FIXTURE(with_a_file, "a file reads the same however it was saved") {
  const auto clean = settings_as_yaml(load("php:\n  workers: 3\n  worker_mode: true\n"));
  for (const std::string yaml : {
           "\xef\xbb\xbfphp:\r\n  workers: 3\r\n\r\n  worker_mode: true",
           "---\nPHP:\n  Workers: '3' # three\n  worker_mode: ON\nlog:\n---\n",
           "php.workers: 3\nphp.worker_mode: yes\n",
           R"({"php": {"workers": 3, "worker_mode": true, "ini": {}}})",
       }) {
    CAPTURE(yaml);
    CHECK(settings_as_yaml(load(yaml)) == clean);
  }
  CHECK(settings_as_yaml(load(clean)) == clean);
}

TEST_CASE_FIXTURE(with_a_file, "an unknown key suggests the nearest") {
  CHECK(error("php:\n  wokers: 1") ==
        R"(troupe.yaml:2: unknown key "php.wokers"; did you mean "php.workers"?)");
  CHECK(error("htp:\n  listen: 1").ends_with(R"(did you mean "http"?)"));
  CHECK(error("php:\n  document_root: a").ends_with(R"(did you mean "http.document_root"?)"));
  CHECK(error("ENTRY_FILE: a").ends_with(R"(did you mean "php.entry"?)"));
}

TEST_CASE_FIXTURE(with_a_file, "a fault in the file is named, with its line") {
  const std::string count = "troupe.yaml:2: async.workers: expected a number from 0 to 4096, got ";
  CHECK(error("async:\n  workers: many") == count + "\"many\"");
  CHECK(error("async:\n  workers: 4097") == count + "\"4097\"");
  CHECK(error("async:\n  workers:") == count + "nothing");
  CHECK(error("async:\n  workers: [1]") == count + "a list");
  CHECK(error("async:\n  workers: {a: 1}", {{"ASYNC_WORKERS", "1"}}) == count + "a map");
  CHECK(error("async:\n  workers: -1", {{"ASYNC_WORKERS", "1"}}) == count + "\"-1\"");

  CHECK(error("log:\n  level: info\n  level: warn") ==
        "troupe.yaml:3: log.level: already set on line 2");
  CHECK(error("log:\nphp:\nlog:") == "troupe.yaml:3: log: already set on line 1");
  CHECK(error("php:\n  ini:\n    a: 1\n    a: 2") ==
        "troupe.yaml:4: php.ini.a: already set on line 3");
  CHECK(error("php: 4") == R"(troupe.yaml:1: php: expected lines of "key: value", got "4")");
  CHECK(error("- php") == R"(troupe.yaml:1: expected lines of "key: value", got a list)");
  CHECK(error("php: {ini: a=1}") ==
        R"(troupe.yaml:1: php.ini: expected a map of names to values, got "a=1")");
  CHECK(
      error(R"(php: {ini: {a: "1\nb=2"}})").starts_with("troupe.yaml:1: php.ini.a: expected one"));
  CHECK(error("php: {ini: {a=1: 2}}").ends_with(R"(got the name "a=1")"));
  CHECK(error("php: {entry: !env ENTRY}").starts_with("troupe.yaml:1: php.entry: unknown tag"));
}

TEST_CASE_FIXTURE(with_a_file, "what is not one YAML document is refused") {
  CHECK(error("log:\n  level: [\n").starts_with("troupe.yaml:3: not valid YAML"));
  CHECK(error("log:\n---\nphp:\n").starts_with("troupe.yaml:3: not valid YAML: a second document"));
  CHECK(error("log:\n\tlevel: info\n").ends_with("; line 2 is indented with a tab"));
  CHECK(error("state_dir:\u00a0a # b\nlog:\n").ends_with("; line 1 has a no-break space"));
  CHECK(error("\t# a\u00a0b\n\t\nlog: [\n").find("; line") == std::string::npos);
  CHECK(error(",") == "troupe.yaml:1: not valid YAML: unexpected character");
  CHECK(error(std::string(10'000, '[')) == "troupe.yaml:1: nested too deeply");
  CHECK(error(std::string((1 << 20) + 1, '#')) ==
        "troupe.yaml: a settings file may hold at most 1MiB");
  CHECK_THROWS_WITH(load_settings({.file = "/"}), "/: cannot be read: Is a directory");
  CHECK_THROWS_WITH(load_settings({.file = "no.yaml"}),
                    "no.yaml: cannot be read: No such file or directory");
}

TEST_CASE_FIXTURE(with_a_file, "a site must exist") {
  needs_site = true;
  const std::string root = "http: {document_root: public}\n";
  CHECK(error(root) == "troupe.yaml:1: http.document_root: expected a directory at \"public\": "
                       "No such file or directory");
  home.write("public/index.html", "");
  CHECK(error(root, {{"ENTRY_FILE", "a.php"}}) ==
        "ENTRY_FILE: expected a file at \"public/a.php\": No such file or directory");
  CHECK(error(root + "php: {entry: .}").ends_with("found something else"));
  CHECK(error(root + "php: {worker_mode: on, entry: index.html}") ==
        "troupe.yaml:2: php.worker_mode: worker mode needs a .php file as php.entry (ENTRY_FILE)");
}

TEST_CASE("a variable for a missing feature is reported") {
  const auto loaded = load_settings(
      {.variables = {{"SUPERGLOBALS_ENABLED", "false"}, {"PHP_WORKERS", "2:6"}, {"LANG", "C"}},
       .needs_site = false});
  CHECK(loaded.config.php.workers == 6);
  CHECK(loaded.warnings ==
        std::vector<std::string>{"PHP_WORKERS: MIN:MAX is unsupported, and is read as 6",
                                 "SUPERGLOBALS_ENABLED is unsupported, and has no effect"});
}

TEST_CASE("the table names each key and variable once, and keeps a section's rows together") {
  settings config;
  std::set<std::string> names;
  std::string section;
  for (const auto& row : settings_table(config)) {
    CAPTURE(row.key);
    CHECK(names.insert(row.key).second);
    CHECK((row.variable.empty() || names.insert(row.variable).second));
    CHECK((row.section() == section || names.insert(row.section()).second));
    section = row.section();
  }
}

TEST_CASE("the shipped file is valid, and turns tasks on") {
  CHECK(load_settings({.file = TROUPE_SOURCE_DIR "/config/troupe.yaml"}).config.async.workers > 0);
}

TEST_CASE("the manual's reference is the table (if not, run make docs)") {
  std::ostringstream page;
  page << std::ifstream{TROUPE_SOURCE_DIR "/docs/settings.md"}.rdbuf();
  CHECK(page.str().ends_with("## Reference\n" + settings_reference()));
}

TEST_CASE_FIXTURE(with_a_file, "lone CRs end lines, and a no-break space is named") {
  CHECK(load("# old\rphp:\r  workers: 3\r").php.workers == 3);
  CHECK(error("php: {ini: {error_reporting: E_ALL\u00a0&\u00a0~E_NOTICE}}") ==
        "troupe.yaml:1: php.ini.error_reporting: the value has a no-break space (U+00A0)");
}

TEST_CASE_FIXTURE(with_a_file, "a store's url is taken apart, and shown without its password") {
  const auto config = load("shared:\n  stores:\n"
                           "    - {match: 'a.*, b', url: 'REDISS://me:p%40ss@[::1]:7000/2'}\n"
                           "    - {match: [c], url: 'unix:r.sock?db=1', prefix: ''}\n");
  const auto& stores = config.shared.stores;
  REQUIRE(stores.size() == 2);
  CHECK(stores[0] == store_settings{.match = {"a.*", "b"},
                                    .url = "REDISS://me@[::1]:7000/2",
                                    .tls = true,
                                    .host = "::1",
                                    .port = "7000",
                                    .database = "2",
                                    .user = "me",
                                    .password = "p@ss",
                                    .prefix = "troupe:",
                                    .timeout = 2s});
  CHECK(stores[1].socket == home.path() / "r.sock");
  CHECK(stores[1].database == "1");
  CHECK(stores[1].prefix.empty());

  auto printed = settings_as_yaml(config);
  CHECK(printed.find("p@ss") == std::string::npos);
  const std::string hidden = "!hidden \"\"";
  printed.replace(printed.find(hidden), hidden.size(), "p@ss");
  CHECK(load(printed).shared.stores == stores);
}

TEST_CASE_FIXTURE(with_a_file, "a bad store is named, and its secret is not") {
  const std::vector<std::pair<std::string, std::string>> cases{
      {"redis://:secret@h", "shared.stores: expected a list of entries"},
      {"['redis://:secret@h']", "shared.stores[1]: expected a list of entries"},
      {"[{match: a, password:secret}]", "expected a space after \"shared.stores[1].password:\""},
      {"[{match: a}]", "shared.stores[1].url: expected redis://"},
      {"[{url: 'redis://:secret@h'}]", "match is required"},
      {"[{match: a, url: 'http://:secret@h'}]", "url: expected redis://"},
      {"[{match: a, url: 'redis://:secret@h:70000'}]", "url: expected redis://"},
      {"[{match: a, url: 'redis://:secret@h/db'}]", "url: expected redis://"},
      {"[{match: a, url: 'redis://:secret#@h'}]", "url: expected redis://"},
      {"[{match: a, url: 'redis://h?password=secret'}]", "url: expected redis://"},
      {"[{match: a, url: 'redis://secret@h'}]", "a user but no password"},
      {"[{match: a, url: 'redis://h', password: !secret x}]", "password: expected one line"},
      {"[{match: a, url: 'redis://:x@h', password: secret}]", "unless the url has a password"},
      {"[{match: a, url: 'redis://h', password_file: none}]", "cannot read \"none\": No such"},
      {"[{match: a, url: 'redis://h', tls_ca: ca}]", "need a url that starts with rediss://"},
      {"[{match: a, url: 'redis://h', prefx: p}]", "did you mean \"shared.stores[1].prefix\""},
      {"[{match: a, url: 'redis://h'}, {match: a, url: 'redis://i'}]", "has the pattern \"a\""},
  };
  for (const auto& [stores, expected] : cases) {
    const auto message = error("shared:\n  stores: " + stores);
    CAPTURE(message);
    CHECK(message.find(expected) != std::string::npos);
    CHECK(message.find("secret") == std::string::npos);
  }
}

TEST_CASE_FIXTURE(with_a_file, "an extension's secrets are known by their names and their shapes") {
  const auto printed = settings_as_yaml(load("php:\n  ini:\n"
                                             "    tracer.API_Key: hunter2\n"
                                             "    tracer.endpoint: shop:hunter2@collector\n"
                                             "    tracer.hook: https://collector/hunter2\n"));
  for (const std::string name : {"API_Key", "endpoint", "hook"})
    CHECK(printed.find("tracer." + name + ": !hidden \"\"\n") != std::string::npos);
  CHECK(printed.find("hunter2") == std::string::npos);
}
