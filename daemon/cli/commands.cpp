#include "daemon/cli/commands.hpp"

#include "actors/remote/store.hpp"
#include "actors/supervisor/runtime.hpp"
#include "config/own_files.hpp"
#include "config/print.hpp"
#include "config/text.hpp"
#include "daemon/cli/service.hpp"
#include "daemon/cli/settings_path.hpp"
#include "daemon/cli/source_tree.hpp"
#include "daemon/keeper/keeper.hpp"
#include "daemon/keeper/reload_socket.hpp"
#include "daemon/sites/site_policy.hpp"
#include "daemon/system/logs.hpp"
#include "php_bridge/api/attributes/source_check.hpp"
#include "php_bridge/embed/embed.hpp"

#include <spdlog/spdlog.h>
#include <unistd.h>

#include <algorithm>
#include <iostream>
#include <stdexcept>

namespace troupe {
namespace {

namespace fs = std::filesystem;

settings load_and_start_logs(const fs::path& file, bool needs_site, const fs::path& copy = {}) {
  auto loaded = load_settings_path(
      {.file = file, .variables = process_environment(), .needs_site = needs_site, .copy = copy});
  start_logs(loaded.config.log);
  for (const auto& warning : loaded.warnings)
    spdlog::warn(warning);
  return std::move(loaded.config);
}

settings load_for_requests(const fs::path& file, const fs::path& copy = {}) {
  auto config = load_and_start_logs(file, /*needs_site=*/true, copy);
  std::error_code ignored;
  const bool is_worked_out = fs::is_directory(file, ignored);
  if (is_worked_out)
    spdlog::info("serving {}, with settings worked out from its files",
                 config.http.document_root.native());
  hide_own_files(config, is_worked_out ? fs::path{} : file);
  return config;
}

void require_readable(const std::string& script) {
  std::error_code error;
  if (fs::is_directory(script, error))
    error = std::make_error_code(std::errc::is_a_directory);
  else if (access(script.c_str(), R_OK) != 0)
    error = {errno, std::generic_category()};
  if (error)
    throw std::system_error{error, "cannot run " + script};
}

/// With no name, those of the top level.
settings settings_of_site(settings all, const std::string& name) {
  const auto sites = std::exchange(all.sites, {});
  if (name.empty())
    return all;
  const auto found = std::ranges::find(sites, lower_case(name), &settings::name);
  if (found == sites.end())
    throw std::runtime_error{"--site: the settings have no site called " + in_quotes(name)};
  auto site = *found;
  site.php.ini.insert(site.php.ini.begin(), all.php.ini.begin(), all.php.ini.end());
  return site;
}

/// Preloading would run the application.
settings without_preloading(settings config) {
  config.php.ini.emplace_back("opcache.preload", "");
  return config;
}

} // namespace

int serve(const fs::path& file) {
  // After an upgrade, the choice that was made at the start still holds.
  return keeper{keeper_state::is_inherited() ? file : choose_settings_path(file)}.run();
}

int run_server(const fs::path& file) {
  namespace to_keeper = control::to_keeper;
  keeper_client keeper;
  std::optional<service> server;

  try {
    auto config = load_for_requests(file, keeper.settings_copy());
    keeper_client::tell(to_keeper::configured, {config.log.level, config.log.format,
                                                std::to_string(config.php.drain_timeout / 1ms)});
    server.emplace(std::move(config), keeper).boot();
  } catch (const std::exception& failure) {
    keeper_client::tell(to_keeper::failed, {failure.what()});
    if (server)
      server->give_up();
    return 1;
  }
  return server->run();
}

int reload(std::optional<pid_t> pid) {
  const auto keeper = connect_to_keeper(pid);
  control::send(keeper.get(), control::to_keeper::reload);
  const auto answer = control::receive(keeper.get());
  if (answer.verb != control::outcome)
    throw std::runtime_error{"the daemon stopped before it had reloaded"};
  if (!answer.text(0).empty())
    throw std::runtime_error{"the reload failed: " + answer.text(0)};
  return 0;
}

int run(const fs::path& file, const std::string& site, const std::vector<std::string>& arguments) {
  const auto config = settings_of_site(load_and_start_logs(file, /*needs_site=*/false), site);
  require_readable(arguments.front());
  const auto engine = php::embed(config, php::purpose::run_script);
  return runtime{config, *engine}.run_script(arguments);
}

int manage_jobs(const fs::path& file, const std::string& site, const job_command& asked) {
  const auto config = load_and_start_logs(file, /*needs_site=*/false);
  if (site.empty() && !config.sites.empty())
    throw std::runtime_error{"each site has its own jobs, so give --site"};
  // A store logs that it has connected.
  spdlog::set_level(spdlog::level::off);
  run_job_command(settings_of_site(config, site), asked);
  return 0;
}

int check_sources(const fs::path& file, const std::vector<std::string>& paths) {
  const auto config = without_preloading(load_and_start_logs(file, /*needs_site=*/false));
  const auto sources = php_files_in(paths);
  const auto engine = php::embed(config, php::purpose::run_script);
  std::size_t faults = 0;
  for (const auto& source : sources)
    for (const auto& fault : php::check_source(read_source(source))) {
      std::cout << printable(source.native()) << ':' << fault.line << ": "
                << printable(fault.message) << '\n';
      ++faults;
    }
  std::cout << "Files: " << sources.size() << ". Faults: " << faults << ".\n";
  return faults == 0 ? 0 : 1;
}

int check_route(const fs::path& file, const imagined_request& request) {
  std::cout << explain_route(load_for_requests(file), request);
  return 0;
}

int check(const fs::path& file) {
  const auto config = load_and_start_logs(file, /*needs_site=*/true);
  std::ignore = configured_certificate(config);
  for (const auto& site : config.served()) {
    std::ignore = configured_certificate(site);
    std::ranges::for_each(site.shared.stores, remote::check_tls_files);
    if (site.jobs.redis)
      remote::check_tls_files(*site.jobs.redis);
    std::ignore = site_policy{site};
  }
  // Only PHP knows its directives.
  const auto harmless = without_preloading(config);
  const auto engine = php::embed(harmless, php::purpose::serve);
  std::cout << settings_as_yaml(config);
  return 0;
}

} // namespace troupe
