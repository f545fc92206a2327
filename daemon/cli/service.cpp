#include "daemon/cli/service.hpp"

#include "config/reload.hpp"
#include "daemon/http1/http1.hpp"
#include "daemon/system/process.hpp"
#include "php_bridge/embed/embed.hpp"

#include <spdlog/spdlog.h>

#include <cstdlib>
#include <stdexcept>

namespace troupe {
namespace {

using namespace std::chrono_literals;
using clock = std::chrono::steady_clock;

/// What slow clients still get for reading their answers, once the drain time is spent.
constexpr auto last_writes = 2s;

/// Ample for all that follows the drain time.
constexpr auto time_to_exit = 15s;

void require(const std::optional<std::string>& failure, const std::string& subject = {}) {
  if (failure)
    throw std::runtime_error{subject + *failure};
}

settings pinned(settings config) {
  pin_release(config);
  return config;
}

} // namespace

service::service(settings config, const service_manager& manager)
    : manager_{manager}, first_{pinned(std::move(config))},
      engine_{php::embed(first_, php::purpose::serve)}, runtime_{first_, *engine_}, site_{first_,
                                                                                          runtime_},
      public_{first_.http, speak_http1,
              [this](const http_request&) -> http_handler& { return site_; }} {}

// The listeners come first, so that a busy port is found before any application code runs.
void service::boot(inherited_sockets sockets) {
  if (sockets.internal || !first_.internal.listen.empty())
    internal_.emplace(first_, [this] { return observe(); });
  require(public_.load_certificate(first_.http));
  require(public_.bind(std::move(sockets.http)), "http.listen: ");
  if (internal_)
    require(internal_->http().bind(std::move(sockets.internal)), "internal.listen: ");
  if (!first_.php.watch.empty())
    files_.emplace(first_.php.watch, request_reload);
  require(runtime_.start());
}

void service::open() {
  spdlog::info("Troupe {} on PHP {}, in {} mode; request workers: {}, async workers: {}",
               TROUPE_VERSION, php::version(), first_.php.worker_mode ? "worker" : "classic",
               first_.php.workers, first_.async.workers);
  public_.start();
  spdlog::info("listening on {}://{}", first_.http.tls_cert.empty() ? "http" : "https",
               public_.address());
  if (internal_) {
    internal_->http().start();
    spdlog::info("internal server on http://{}", internal_->http().address());
  }
  manager_.report_ready("Serving");
  if (manager_.watchdog_timeout() > 0s)
    watchdog_.emplace(manager_, [this] { return find_fault(); });
}

void service::reload(const std::function<settings()>& load) {
  manager_.report_reloading();
  spdlog::info("reloading");
  try {
    take_on(load());
    ++reloads_;
    spdlog::info("reloaded");
    manager_.report_ready("Serving");
  } catch (const std::exception& failure) {
    ++failed_reloads_;
    spdlog::error("reload failed, and the old workers serve on: {}", failure.what());
    manager_.report_ready(fmt::format("Serving as before. The reload failed: {}", failure.what()));
  }
}

void service::take_on(settings wanted) {
  // The new entry file was written for the other mode.
  if (wanted.php.worker_mode != first_.php.worker_mode)
    throw std::runtime_error{"php.worker_mode has changed, which takes a restart"};
  for (const auto& key : keep_fixed_settings(wanted, *current_.load()))
    spdlog::warn("{} has changed, which takes a restart", key);
  const auto next = std::make_shared<const settings>(pinned(std::move(wanted)));
  auto policy = std::make_shared<const site_policy>(*next);
  // A renewed certificate should not wait for somebody to mend the code.
  require(public_.load_certificate(next->http));
  require(runtime_.reload(next, stop_was_requested));
  site_.follow(std::move(policy));
  spdlog::set_level(spdlog::level::from_str(next->log.level));
  current_ = next;
}

void service::drain(std::string_view cause) {
  const auto drain_time = current_.load()->php.drain_timeout;
  const auto deadline = clock::now() + drain_time;
  draining_ = true;
  manager_.report_stopping(drain_time + time_to_exit);
  files_.reset();
  public_.drain();
  spdlog::info("draining on {}", cause);
  const bool threads_ended = runtime_.stop();

  const auto left = std::chrono::ceil<std::chrono::milliseconds>(deadline - clock::now());
  public_.finish(std::max<std::chrono::milliseconds>(left, last_writes));
  if (internal_) {
    internal_->http().drain();
    internal_->http().finish(last_writes);
  }
  spdlog::info("stopped");
  if (!threads_ended)
    std::quick_exit(0);
}

std::optional<std::string> service::find_fault() {
  // A drain has a deadline of its own, which the watchdog must not cut short.
  if (draining_)
    return std::nullopt;
  if (!public_.has_responded())
    return "an I/O thread does not answer";
  if (const auto now = observe(); !now.is_healthy())
    return now.is_stalled() ? "too many threads are stuck" : "no worker is running";
  return std::nullopt;
}

snapshot service::observe() const {
  return {.http = public_.stats(),
          .site = site_.stats(),
          .runtime = runtime_.stats(),
          .uptime = std::chrono::floor<std::chrono::seconds>(clock::now() - started_),
          .draining = draining_,
          .shared = first_.shared.enabled ? &runtime_.shared_entries() : nullptr,
          .config = current_,
          .reloads = reloads_,
          .failed_reloads = failed_reloads_};
}

} // namespace troupe
