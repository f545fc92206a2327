#include "config/starter.hpp"

#include "config/apache_guards.hpp"
#include "config/own_files.hpp"
#include "config/text.hpp"

#include <worker_scripts.hpp>

#include <algorithm>
#include <vector>

namespace troupe {
namespace {

using kind = application::kind;

bool runs_any_script(const application& app) {
  return app.is == kind::wordpress || app.is == kind::pages;
}

std::string denied_paths(const application& app) {
  const std::filesystem::path root = app.document_root;
  std::string lines;
  if (app.has(root / "composer.json") || app.has(root / "vendor/autoload.php"))
    lines += "    - /vendor  # Composer's\n";
  for (const auto& folder : folders_closed_by_htaccess(app.directory / root))
    lines += "    - \"" + pattern_covering(folder) + "\"  # its .htaccess closes it\n";
  return lines.empty() ? "" : "  deny_paths:\n" + lines;
}

std::string http_section(const application& app) {
  std::string text = R"(http:
  listen: 127.0.0.1:8080  # 0.0.0.0:8080 is open to other machines
  document_root: )" + app.document_root +
                     '\n' + denied_paths(app);
  if (runs_any_script(app))
    text += R"(  # No script runs in these folders. Their other files are served.
  deny_scripts: ["/**/uploads", "/**/vendor", /node_modules]
)";
  if (app.is == kind::laravel && app.has("storage/app/public"))
    text += R"(  # Where `artisan storage:link` leads.
  symlink_allow_paths: [storage/app/public]
)";
  return text;
}

std::string classic_section(const application& app) {
  std::string text = "php:\n";
  if (!runs_any_script(app))
    text += "  entry: index.php  # takes every path that is no static file; no other script runs\n";
  text += R"(  ini:
    opcache.revalidate_freq: 0  # an edit shows at once
)";
  if (app.is == kind::wordpress)
    text += R"(    upload_max_filesize: 60M
    post_max_size: 64M
  environment:
    # WordPress offers permalinks without /index.php only on the servers that it knows by name.
    SERVER_SOFTWARE: Troupe (like nginx)
)";
  return text;
}

/// What the framework reads as it boots, and does not write to.
std::vector<std::string> watched_paths(const application& app) {
  using paths = std::vector<std::string>;
  const bool is_laravel = app.is == kind::laravel;
  auto all = is_laravel
                 ? paths{"app",  "bootstrap/app.php", "bootstrap/providers.php", "config",
                         "lang", "resources/lang",    "resources/views",         "routes"}
                 : paths{"assets", "config", "importmap.php", "src", "templates", "translations"};
  // Git keeps no empty folder, so another checkout would lack it.
  std::erase_if(all, [&](const std::string& path) {
    std::error_code absent;
    return std::filesystem::is_empty(app.directory / path, absent) || absent;
  });
  all.emplace_back(".env");
  if (!is_laravel)
    all.insert(all.end(), {".env.local", ".env.dev", ".env.dev.local"});
  all.emplace_back(usual_settings_file);
  return all;
}

std::string worker_section(const application& app, const std::string& script) {
  return R"(php:
  # The application boots once on each worker, which then takes one request at a time.
  entry: )" +
         script + R"(
  worker_mode: true
  workers: 8
  # An edit to any of these reloads it. In production, set PHP_WATCH=off and use `troupe reload`.
  watch: [)" +
         joined(watched_paths(app), ", ") + "]\n";
}

std::string deny_rule(const std::string& regex) {
  return "  - {deny: 404, exists: true, regex: '" + regex + "'}\n";
}

std::string private_file_rules(const application& app) {
  auto text =
      R"(
# Private files. Names that start with a dot, such as .env and .git, are never served anyway.
rules:
)" + deny_rule(
          R"(\.(sql|sqlite3?|db|dump)(-wal|-shm|-journal|\.(\d+|7z|bz2|rar|tar|tgz|xz|zip))*$)");
  // A framework's public/ holds what is meant to be public, such as an openapi.yaml.
  if (app.is_framework())
    return text;
  // WordPress takes a Keynote presentation as an upload.
  const std::string keys = app.is == kind::wordpress ? "pem" : "pem|key";
  text += deny_rule(R"(\.(ya?ml|toml|neon|ini|conf|env|lock|sh|twig)$)");
  text += deny_rule(R"(\.()" + keys + R"(|p12|pfx|ppk)$|/id_(rsa|ecdsa|ed25519)$)");
  text += deny_rule(R"((\.log|/(access|error)_log)([.-][\d.-]+)?$)");
  text += deny_rule(R"((\.(bak|backup|old|orig|save|swp|dist)|~|\.php[^a-z/][^/]*)$)");
  text += deny_rule(R"(/((composer|auth|package|package-lock)\.json|phpunit\.xml|web\.config)$)");
  text += deny_rule(R"(/vendor/(bin|composer)/|^/(Dockerfile|Makefile|README\.md)$)");
  if (app.is == kind::wordpress)
    text += deny_rule("/[^/]*wp-config[^/]*$|^/wp-config");
  if (app.is == kind::front_controller && app.document_root == "." && app.has("composer.json"))
    text += deny_rule("^/(bin|config|tests|var)/.");
  return text;
}

/// The framework takes the worker script for its front controller, and would route by that name.
std::string worker_rules(const std::string& script) {
  return "  - {deny: 404, path: /" + script + R"(}
  # Links that name the front controller still work.
  - {regex: '^/index\.php(?:/|$)(.*)', redirect: /$1, status: 308}
)";
}

/// That of the class in a PHP file, with a backslash at its end unless it is the global one.
std::string namespace_in(std::string_view source) {
  constexpr std::string_view keyword = "namespace ";
  const auto is_in_name = [](unsigned char each) {
    return std::isalnum(each) != 0 || each == '_' || each == '\\' || each >= 0x80;
  };
  for (auto at = source.find(keyword); at != source.npos; at = source.find(keyword, at + 1)) {
    const auto rest = source.substr(at + keyword.size());
    const auto name = trimmed(rest.substr(0, rest.find_first_of(";{")));
    if (!name.empty() && std::ranges::all_of(name, is_in_name))
      return std::string{name} + '\\';
  }
  return "";
}

} // namespace

std::string starter_settings(const application& app, const std::string& worker_script) {
  return "# Troupe's settings for " + app.description() + R"(. Paths start from this file.
# `troupe check` shows every value, and `troupe check --reference` explains each.

state_dir: .troupe  # for jobs and certificates; keep it out of version control

)" + http_section(app) +
         '\n' +
         (worker_script.empty() ? classic_section(app) + private_file_rules(app)
                                : worker_section(app, worker_script) + private_file_rules(app) +
                                      worker_rules(worker_script));
}

std::string starter_worker_script(const application& app) {
  if (app.is == kind::laravel)
    return laravel_worker;
  if (app.text_of(app.document_root + "/index.php").find("autoload_runtime.php") !=
      std::string::npos)
    return symfony_runtime_worker;
  constexpr std::string_view usual = "App\\";
  std::string script = symfony_worker;
  return script.replace(script.rfind(usual), usual.size(),
                        namespace_in(app.text_of("src/Kernel.php")));
}

} // namespace troupe
