#include "config/checks.hpp"

#include "config/network.hpp"
#include "config/settings_error.hpp"
#include "config/text.hpp"

#include <unistd.h>

#include <algorithm>
#include <set>

namespace troupe {

namespace fs = std::filesystem;

namespace {

/// Whether it is below the Composer project whose document root this is, as Laravel's storage is.
bool is_in_project(const std::string& real, const fs::path& document_root) {
  std::error_code ignored;
  const auto project = fs::canonical(document_root, ignored).parent_path();
  return !project.empty() && real.starts_with(project.native() + '/') &&
         fs::exists(project / "composer.json", ignored);
}

void check_link_target(const fs::path& path, const fs::path& document_root,
                       const std::string& origin) {
  std::error_code error;
  const auto real = fs::canonical(path, error).native();
  if (error)
    throw settings_error{origin, "cannot use " + in_quotes(path.native()) + ": " + error.message()};
  bool unsafe = real == "/" || real == "/var" || real == "/home" || real == "/srv";
  for (const char* system : {"/etc/", "/proc/", "/sys/", "/dev/", "/tmp/", "/root/", "/usr/"})
    unsafe |= (real + '/').starts_with(system);
  if (unsafe && !is_in_project(real, document_root))
    throw settings_error{origin, in_quotes(real) + " would expose the system's or others' files"};
}

void check_policy(const http_settings& http, const origins& from) {
  for (const auto& path : http.symlink_allow_paths)
    check_link_target(path, http.document_root, from.at("http.symlink_allow_paths"));
  if (http.deny_fallback.starts_with('/'))
    require(fs::file_type::regular, http.document_root.native() + http.deny_fallback,
            from.at("http.deny_fallback"));
  if (!http.error_pages.empty())
    require(fs::file_type::directory, http.error_pages, from.at("http.error_pages"));
  for (const auto& [prefix, folder] : http.accel_redirect)
    require(fs::file_type::directory, folder, from.at("http.accel_redirect"));
  for (const auto& folder : http.sendfile_paths)
    require(fs::file_type::directory, folder, from.at("http.sendfile_paths"));
}

void check_hosts(const settings& config, const origins& from) {
  if (config.hosts.empty())
    throw settings_error{from.at("hosts"), "expected at least one name"};
  for (const auto& host : config.hosts)
    if (config.http.acme && (host.starts_with('*') || host.starts_with('[') || parse_ip(host)))
      throw settings_error{from.at("http.acme"),
                           "no certificate can be had for " + in_quotes(host) +
                               "; list each name under hosts, or give http.tls_cert"};
}

} // namespace

void require(fs::file_type type, const fs::path& path, const std::string& origin) {
  const bool directory = type == fs::file_type::directory;
  const std::string expected = directory ? "expected a directory at " : "expected a file at ";
  std::error_code ignored;
  if (access(path.c_str(), directory ? X_OK : R_OK) != 0) {
    const auto cause = std::generic_category().message(errno);
    throw settings_error{origin, expected + in_quotes(path.native()) + ": " + cause};
  }
  if (fs::status(path, ignored).type() != type)
    throw settings_error{origin, expected + in_quotes(path.native()) + ", found something else"};
}

void check_site(const settings& config, const origins& from) {
  const auto& entry = config.php.entry;
  if (!config.http.document_root.empty())
    require(fs::file_type::directory, config.http.document_root, from.at("http.document_root"));
  else if (!entry.is_absolute())
    throw settings_error{from.at("http.document_root"),
                         "false needs an absolute path as php.entry (ENTRY_FILE)"};
  check_policy(config.http, from);
  check_hosts(config, from);
  if (const auto& pusher = config.pusher;
      pusher.app_id.empty() != pusher.key.empty() || (!pusher.key.empty() && pusher.secret.empty()))
    throw settings_error{from.at(pusher.key.empty() ? "pusher.app_id" : "pusher.key"),
                         "pusher needs all of app_id, key and secret"};
  if (config.tracing.exports() && config.tracing.protocol != "http/protobuf")
    throw settings_error{from.at("tracing.protocol"),
                         "only http/protobuf is exported, which collectors take on port 4318"};
  if (config.tracing.exports() && !config.tracing.tls_ca.empty())
    require(fs::file_type::regular, config.tracing.tls_ca, from.at("tracing.tls_ca"));
  if (config.http.acme && !config.acme.tls_ca.empty())
    require(fs::file_type::regular, config.acme.tls_ca, from.at("acme.tls_ca"));
  if (!entry.empty())
    require(fs::file_type::regular, entry, from.at("php.entry"));
  // A file such as .env is seldom committed, so a checkout may lack it.
  for (const auto& path : config.php.watch)
    if (access(path.c_str(), R_OK) != 0 && !path.filename().native().starts_with(".env"))
      throw settings_error{from.at("php.watch"), "expected a file or a directory at " +
                                                     in_quotes(path.native()) + ": " +
                                                     std::generic_category().message(errno)};
  if (config.php.worker_mode && lower_case(entry.extension().native()) != ".php")
    throw settings_error{from.at("php.worker_mode"),
                         "worker mode needs a .php file as php.entry (ENTRY_FILE)"};
  if (config.php.worker_mode && !config.http.deny_paths.empty() &&
      config.http.deny_fallback.starts_with('/'))
    throw settings_error{from.at("http.deny_fallback"),
                         "expected a status, since worker mode runs no script but php.entry"};
}

void check_distinct(const settings& site, const std::vector<settings>& earlier,
                    const origins& from) {
  for (const auto& other : earlier) {
    if (const auto taken = std::ranges::find_first_of(site.hosts, other.hosts);
        taken != site.hosts.end())
      throw settings_error{from.at("hosts"), "an earlier site has " + in_quotes(*taken)};
    if (site.name == other.name)
      throw settings_error{from.at("name"), "an earlier site is called " + in_quotes(site.name)};
  }
}

void check_patterns(const store_settings& store, const std::vector<store_settings>& earlier,
                    const std::string& origin) {
  if (store.match.empty())
    throw settings_error{origin, "match is required, such as \"jobs.*\""};
  for (const auto& other : earlier)
    if (const auto taken = std::ranges::find_first_of(store.match, other.match);
        taken != store.match.end())
      throw settings_error{origin, "an earlier store has the pattern " + in_quotes(*taken)};
}

void check_queue_name(const std::string& name, const std::string& origin) {
  if (name.size() > 64 || lower_case(name).find_first_not_of(
                              "abcdefghijklmnopqrstuvwxyz0123456789_-") != std::string::npos)
    throw settings_error{origin, "a queue's name has up to 64 letters, digits, _ and -"};
}

void check_background(const settings& config) {
  const auto check_names = [](const auto& entries) {
    std::set<std::string> names;
    for (const auto& each : entries)
      if (!each.name.empty() && !names.insert(each.name).second)
        throw settings_error{each.origin, "an earlier one is called " + in_quotes(each.name) +
                                              "; give this one a name"};
  };
  check_names(config.schedules);
  check_names(config.services);
  for (const auto& each : config.schedules)
    if (!each.scan.empty() && !fs::is_directory(each.scan))
      require(fs::file_type::regular, each.scan, each.origin);
  std::set<std::string> classes;
  for (const auto& each : config.services)
    if (!each.script.empty())
      require(fs::file_type::regular, each.script, each.origin);
    else if (!classes.insert(lower_case(each.class_name)).second)
      throw settings_error{each.origin, "an earlier one runs " + each.class_name +
                                            ", and a class runs once on a host"};
}

void check_listeners(const settings& config, const origins& from) {
  const auto has_certificate = [](const settings& each) { return each.http.has_certificate(); };
  if (std::ranges::count(config.http.listen, "https", &listen_address::scheme) > 0 &&
      std::ranges::none_of(config.served(), has_certificate))
    throw settings_error{from.at("http.listen"), "https:// needs http.tls_cert or http.acme"};
  if (std::ranges::none_of(config.served(), has_certificate) ||
      std::ranges::count(config.http.listen, "http", &listen_address::scheme) > 0)
    return;
  for (const auto& site : config.served())
    if (site.http.acme || !site.http.has_certificate())
      throw settings_error{from.at("http.listen"),
                           site.log_prefix() +
                               (site.http.acme ? "http.acme" : "a site with no certificate") +
                               " needs an address for plain HTTP too, such as http://0.0.0.0:80"};
}

} // namespace troupe
