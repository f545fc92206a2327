#include "daemon/cli/service.hpp"

#include "actors/registry/registry.hpp"
#include "actors/sockets/topics.hpp"
#include "actors/supervisor/faults.hpp"
#include "config/release.hpp"
#include "daemon/http1/http1.hpp"
#include "daemon/http2/http2.hpp"
#include "daemon/keeper/keeper_state.hpp"
#include "daemon/net/client.hpp"
#include "daemon/ops/carried_counts.hpp"
#include "daemon/ops/metrics.hpp"
#include "daemon/syntax/ascii.hpp"
#include "php_bridge/embed/embed.hpp"

#include <spdlog/spdlog.h>

#include <cstdlib>
#include <stdexcept>

namespace troupe {
namespace {

namespace to_keeper = control::to_keeper;
namespace to_server = control::to_server;

/// What slow clients still get for reading their answers, once the drain time is spent.
constexpr auto last_writes = 2s;

/// A client that is busy sends its next request within this, and is then told to reconnect. Closing
/// its connection instead could cross with that request.
constexpr auto time_for_next_request = 1s;

void require(const std::optional<std::string>& failure) {
  if (failure)
    throw std::runtime_error{*failure};
}

settings pinned(settings config) {
  pin_release(config);
  return config;
}

/// For what other threads do not announce. Only a server that is ending waits this way.
void check_until(const std::function<bool()>& done, instant deadline = never) {
  for (auto pause = 1ms; !done() && deadline_clock::now() < deadline;
       pause = std::min(2 * pause, 50ms))
    std::this_thread::sleep_for(pause);
}

std::chrono::milliseconds grace_until(instant deadline) {
  const auto left = std::chrono::ceil<std::chrono::milliseconds>(deadline - deadline_clock::now());
  return std::max<std::chrono::milliseconds>(left, last_writes);
}

std::uint16_t https_port_among(const std::vector<std::string>& urls) {
  for (const std::string_view each : urls)
    if (const auto port = ascii::to_number<std::uint16_t>(each.substr(each.rfind(':') + 1));
        port && each.starts_with("https://"))
      return *port;
  return 443;
}

/// PHP cannot shut down while one of its threads is stuck or parked.
void exit_unless(bool threads_ended, int status) {
  if (!threads_ended)
    std::quick_exit(status);
}

} // namespace

service::service(settings config, keeper_client& keeper)
    : keeper_{keeper}, config_{pinned(std::move(config))}, engine_{php::embed(config_,
                                                                              php::purpose::serve)},
      sites_{config_, *engine_, keeper.server_number(),
             [this](const std::string& note) { take_counts(note); }},
      tls_{config_.http, [this](std::string_view name) { return sites_.certificate_for(name); }},
      public_{config_.http,
              {speak_http1, config_.http.http2 ? speak_http2 : nullptr},
              [this](const http_request& request) -> http_handler& {
                return sites_.handler_for(request);
              }} {}

// The listeners come first, so that a busy port is found before any application code runs.
void service::boot() {
  sites_.load_certificates();
  take_listeners();
  if (const auto predecessor = keeper_.take_predecessor()) {
    sites_.follow(predecessor);
    has_predecessor_ = true;
  }
  // A predecessor has watches too, and may have left too few.
  if (const auto failure = watch_files(); !has_predecessor_)
    require(failure);
  contain_crashes(keeper_client::tell_of_fault);
  keeper_.listen([this] { return check_health(); });
  sites_.boot([this] { return keeper_.is_stopping(); });
}

void service::take_listeners() {
  const auto has_certificate = [](const settings& each) { return each.http.has_certificate(); };
  const auto* const tls = std::ranges::any_of(config_.served(), has_certificate) ? &tls_ : nullptr;
  // Any sockets of systemd's take the place of all of `http.listen`.
  while (auto socket = keeper_client::listener_for("http", ""))
    public_.listen_on(std::move(socket), tls);
  while (auto socket = keeper_client::listener_for("plain", ""))
    public_.listen_on(std::move(socket), nullptr);
  if (public_.urls().empty())
    for (const auto& [address, scheme] : config_.http.listen)
      public_.listen_on(keeper_client::listener_for("http", address),
                        scheme == "http" ? nullptr : tls);
  if (auto socket = keeper_client::listener_for("internal", config_.internal.listen))
    internal_
        .emplace(
            config_, [this] { return observe(); }, *engine_, [this] { return sites_.workers(); })
        .http()
        .listen_on(std::move(socket), nullptr);
  sites_.for_each([port = https_port_among(public_.urls())](hosted_site& each) {
    each.front.set_https_port(port);
  });
}

std::optional<std::string> service::watch_files() {
  if (config_.php.watch.empty())
    return std::nullopt;
  return files_.emplace(config_.php.watch, [] { keeper_client::tell(to_keeper::reload); })
      .failure();
}

void service::give_up() {
  files_.reset();
  sites_.for_each([this](hosted_site& each) {
    each.workers.wind_down([] { return true; }, [] { return false; },
                           has_predecessor_ ? config_.php.drain_timeout : 0ms);
  });
  const bool threads_ended = stop_workers();
  leave_peers();
  exit_unless(threads_ended, 1);
}

int service::run() {
  keeper_client::tell(to_keeper::ready, {std::to_string(keeper_state::version)});
  auto order = keeper_.next_order();
  if (order.verb != to_server::serve) {
    give_up();
    return 1;
  }
  open();
  while ((order = keeper_.next_order()).verb != to_server::retire &&
         order.verb != to_server::stop) {
    if (order.verb == to_server::released)
      take_what_was_released();
    else if (order.verb == to_server::successor)
      sites_.add_successor(order.file);
    // A renewed certificate should not wait for somebody to mend the code.
    else if (order.verb == to_server::successor_failed)
      sites_.reload_certificate_files();
  }
  if (order.verb == to_server::retire)
    retire(order.number(0) != 0);
  else
    stop(order.text(0));
  return 0;
}

void service::open() {
  const auto pools_of = [](const settings& site) {
    return fmt::format("in {} mode; request workers: {}, async workers: {}",
                       site.php.worker_mode ? "worker" : "classic", site.php.workers,
                       site.async.workers);
  };
  spdlog::info("Troupe {} on PHP {}, {}", TROUPE_VERSION, php::version(),
               config_.sites.empty() ? pools_of(config_)
                                     : fmt::format("sites: {}", config_.sites.size()));
  for (const auto& each : config_.sites)
    spdlog::info("{}{}", each.log_prefix(), pools_of(each));
  sites_.for_each([](hosted_site& each) { each.front.start(); });
  public_.start();
  has_io_threads_ = true;
  for (const auto& each : public_.urls())
    spdlog::info("listening on {}", each);
}

void service::take_what_was_released() {
  if (std::exchange(has_taken_over_, true))
    return;
  if (const auto failure = files_ && files_->failure() ? watch_files() : std::nullopt)
    spdlog::error("{}", *failure);
  sites_.start_renewing_certificates();
  sites_.for_each([](hosted_site& each) { each.workers.start_background(); });
  if (!internal_)
    return;
  internal_->http().start();
  spdlog::info("internal server on {}", internal_->http().urls().front());
}

void service::retire(bool is_patient) {
  draining_ = true;
  files_.reset();
  sites_.stop_renewing_certificates();
  sites_.for_each([](hosted_site& each) { each.workers.stop_background(); });
  public_.stop_accepting();
  const auto idle_deadline = deadline_after(time_for_next_request);
  if (internal_)
    internal_->finish(last_writes);
  sites_.send_note(counts_for_successor(observe()));
  keeper_client::tell(to_keeper::released);
  sites_.for_each([](hosted_site& each) {
    each.workers.leave_named_channels();
    each.peers.hand_over();
  });
  keeper_client::tell(to_keeper::retired);

  const auto drain_time = config_.php.drain_timeout;
  const auto is_stopping = [this] { return keeper_.is_stopping(); };
  const auto has_all_requests = [&] { return !public_.may_get_requests() || is_stopping(); };
  check_until(has_all_requests, idle_deadline);
  public_.drain();
  check_until([&] { return has_all_requests() || keeper_.is_hurried(); });
  check_until(has_all_requests, deadline_after(drain_time));

  sites_.for_each([&](hosted_site& each) {
    each.workers.wind_down([&] { return !is_patient || keeper_.is_hurried(); }, is_stopping,
                           drain_time);
    // Its subscribers hear the successor's topics for as long as the links stand.
    const auto& hub = each.workers.hub();
    check_until([&] { return hub.open_sockets + hub.open_streams == 0 || is_stopping(); },
                deadline_after(drain_time));
    each.workers.finish_background([this] { return keeper_.is_hurried(); });
  });
  const bool threads_ended = stop_workers();
  // Most answers are out by now, and are in the counts that go to the successor.
  const auto has_sent_all = [this] { return public_.stats().active_connections == 0; };
  check_until(has_sent_all, deadline_after(100ms));
  leave_peers();
  keeper_client::tell(to_keeper::sending);
  check_until([&] { return has_sent_all() || keeper_.is_hurried(); });
  has_io_threads_ = false;
  public_.finish(std::max<std::chrono::milliseconds>(drain_time, last_writes));
  exit_unless(threads_ended, 0);
}

void service::stop(const std::string& cause) {
  const auto deadline = deadline_after(config_.php.drain_timeout);
  draining_ = true;
  files_.reset();
  public_.drain();
  spdlog::info("draining on {}", cause);
  sites_.stop_renewing_certificates();
  const bool threads_ended = stop_workers();

  has_io_threads_ = false;
  public_.finish(grace_until(deadline));
  if (internal_)
    internal_->finish(last_writes);
  leave_peers();
  spdlog::info("stopped");
  exit_unless(threads_ended, 0);
}

bool service::stop_workers() {
  std::atomic<bool> all_ended = true;
  sites_.for_each([&](hosted_site& each) {
    if (!each.workers.stop([&] { return each.peers.has_dependants(); }))
      all_ended = false;
  });
  return all_ended;
}

void service::leave_peers() {
  sites_.for_each([](hosted_site& each) {
    each.peers.outlive_dependants();
    each.workers.shared_entries().close_all();
  });
  sites_.send_note(counts_for_successor(observe()));
  sites_.for_each([](hosted_site& each) { each.peers.leave(); });
}

void service::take_counts(const std::string& packed) {
  const std::scoped_lock lock{taking_counts_};
  try {
    earlier_ = std::make_shared<const carried_counts>(packed, earlier_.load().get());
  } catch (const std::exception& fault) {
    spdlog::warn("the metrics start afresh, since the last server's cannot be read: {}",
                 fault.what());
  }
}

keeper_client::status service::check_health() {
  keeper_client::status found{.io_threads_run = !has_io_threads_ || public_.has_responded()};
  const auto now = observe();
  found.php_threads_run = std::ranges::all_of(now.sites, [](const site_snapshot& site) {
    const auto& workers = site.runtime.requests;
    return workers.queue_depth == 0 || workers.each.empty() ||
           std::ranges::any_of(workers.each, [](const auto& each) { return each.lag_seconds < 1; });
  });
  if (!found.io_threads_run)
    found.fault = "an I/O thread does not answer";
  else if (!now.is_healthy())
    found.fault = now.is_stalled() ? "too many threads are stuck" : "no worker is running";
  return found;
}

snapshot service::observe() const {
  const auto counts = keeper_.counts();
  const auto age = std::chrono::system_clock::now() - counts.start_time();
  return {.http = public_.stats(),
          .sites = sites_.observe(),
          .uptime = std::max(std::chrono::floor<std::chrono::seconds>(age), 0s),
          .draining = draining_,
          .keeper = counts,
          .earlier = earlier_};
}

} // namespace troupe
