#include "daemon/commands.hpp"

#include "actors/workers/crew.hpp"
#include "config/load.hpp"
#include "config/print.hpp"
#include "daemon/http/server.hpp"
#include "daemon/http/site.hpp"
#include "daemon/ops/internal_server.hpp"
#include "daemon/ops/logs.hpp"
#include "daemon/ops/process.hpp"
#include "daemon/source_tree.hpp"
#include "php_bridge/attributes/source_check.hpp"
#include "php_bridge/engine/embed.hpp"

#include <spdlog/spdlog.h>
#include <unistd.h>

#include <atomic>
#include <iostream>
#include <optional>
#include <stdexcept>

namespace troupe {
namespace {

namespace fs = std::filesystem;
using namespace std::chrono_literals;
using clock = std::chrono::steady_clock;

/// What slow clients still get for reading their answers, once the drain time is spent.
constexpr auto last_writes = 2s;

settings load_and_start_logs(const fs::path& file, bool needs_site) {
  auto loaded =
      load_settings({.file = file, .variables = process_environment(), .needs_site = needs_site});
  start_logs(loaded.config.log.level);
  for (const auto& warning : loaded.warnings)
    spdlog::warn(warning);
  return std::move(loaded.config);
}

void require(const std::optional<std::string>& failure, const std::string& subject = {}) {
  if (failure)
    throw std::runtime_error{subject + *failure};
}

/// The daemon's parts, each declared after those that it needs.
class service {
public:
  explicit service(const settings& config)
      : config_{config}, engine_{php::embed(config, php::purpose::serve)}, crew_{config, *engine_},
        site_{config, crew_}, public_{config.http, site_} {
    if (!config.internal.listen.empty())
      internal_.emplace(config, [this] { return observe(); });
  }

  /// The listeners come first, so that a busy port is found before any application code runs.
  void boot() {
    require(public_.load_certificate());
    require(public_.bind(), "http.listen: ");
    if (internal_)
      require(internal_->http().bind(), "internal.listen: ");
    require(crew_.start());
  }

  void open() {
    spdlog::info("Troupe {} on PHP {}, in {} mode; request workers: {}, async workers: {}",
                 TROUPE_VERSION, php::version(), config_.php.worker_mode ? "worker" : "classic",
                 config_.php.workers, config_.async.workers);
    public_.start();
    spdlog::info("listening on {}://{}", config_.http.tls_cert.empty() ? "http" : "https",
                 public_.address());
    if (internal_) {
      internal_->http().start();
      spdlog::info("internal server on http://{}", internal_->http().address());
    }
  }

  void drain(std::string_view cause) {
    const auto deadline = clock::now() + config_.php.drain_timeout;
    draining_ = true;
    public_.drain();
    spdlog::info("draining on {}", cause);
    crew_.stop();

    const auto left = std::chrono::ceil<std::chrono::milliseconds>(deadline - clock::now());
    public_.finish(std::max<std::chrono::milliseconds>(left, last_writes));
    if (internal_) {
      internal_->http().drain();
      internal_->http().finish(last_writes);
    }
    spdlog::info("stopped");
  }

private:
  [[nodiscard]] snapshot observe() const {
    return {.http = public_.stats(),
            .site = site_.stats(),
            .crew = crew_.stats(),
            .uptime = std::chrono::floor<std::chrono::seconds>(clock::now() - started_),
            .draining = draining_,
            .shared = config_.shared.enabled ? &crew_.shared_entries() : nullptr};
  }

  const settings& config_;
  clock::time_point started_ = clock::now();
  std::atomic<bool> draining_ = false;
  std::unique_ptr<engine> engine_;
  crew crew_;
  site site_;
  http_server public_;
  std::optional<internal_server> internal_;
};

void require_readable(const std::string& script) {
  std::error_code error;
  if (fs::is_directory(script, error))
    error = std::make_error_code(std::errc::is_a_directory);
  else if (access(script.c_str(), R_OK) != 0)
    error = {errno, std::generic_category()};
  if (error)
    throw std::system_error{error, "cannot run " + script};
}

} // namespace

int serve(const fs::path& file) {
  exit_on_stop_signal();
  const auto config = load_and_start_logs(file, /*needs_site=*/true);
  service daemon{config};
  daemon.boot();
  catch_stop_signals();
  daemon.open();
  daemon.drain(wait_for_stop_signal());
  return 0;
}

int run(const fs::path& file, const std::vector<std::string>& arguments) {
  const auto config = load_and_start_logs(file, /*needs_site=*/false);
  require_readable(arguments.front());
  const auto engine = php::embed(config, php::purpose::run_script);
  return crew{config, *engine}.run_script(arguments);
}

int check_sources(const fs::path& file, const std::vector<std::string>& paths) {
  auto config = load_and_start_logs(file, /*needs_site=*/false);
  // Preloading would run the application.
  config.php.ini.emplace_back("opcache.preload", "");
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

int check(const fs::path& file) {
  std::cout << settings_as_yaml(load_and_start_logs(file, /*needs_site=*/true));
  return 0;
}

} // namespace troupe
