#include "daemon/cli/hosted_sites.hpp"

#include "actors/core/clock.hpp"
#include "config/text.hpp"
#include "daemon/keeper/control.hpp"
#include "daemon/keeper/spawn.hpp"
#include "daemon/sites/access_log.hpp"

#include <spdlog/spdlog.h>
#include <sys/socket.h>

#include <future>

namespace troupe {
namespace {

namespace to_successor = control::to_successor;

/// How long the sites that have booted wait for one that is not needed.
constexpr auto patience_with_boot = 10s;

class unknown_host final : public http_handler {
public:
  using http_handler::http_handler;

  bool admit(http_exchange& call) override {
    call.respond_status(421);
    return false;
  }
  void handle(std::shared_ptr<http_exchange> call) override { admit(*call); }
  void finished(const http_request& request, const request_outcome& outcome) override {
    log_access(limits(), request, outcome);
  }
};

} // namespace

hosted_site::hosted_site(const settings& given, engine& php, std::uint64_t server,
                         const std::function<void(std::string)>& on_note)
    : config{given}, workers{config, php, server}, peers{workers.shared_entries(), on_note},
      front{config, workers} {
  peers.carry(workers.hub());
}

site_snapshot hosted_site::observe() const {
  const auto held = front.certificates().current.load();
  return {.config = &config,
          .counts = front.stats(),
          .runtime = workers.stats(),
          .shared = config.shared.enabled ? &workers.shared_entries() : nullptr,
          .certificate_expiry = held ? std::optional{held->valid_until()} : std::nullopt,
          .acme_failures = front.certificates().failures};
}

hosted_sites::hosted_sites(const settings& config, engine& php, std::uint64_t server,
                           const std::function<void(std::string)>& on_note)
    : config_{config}, hosts_{config}, for_unknown_hosts_{
                                           std::make_unique<unknown_host>(config.http)} {
  for (const auto& each : config.served())
    sites_.emplace_back(each, php, server, on_note);
}

void hosted_sites::load_certificates() {
  fallback_certificate_ = configured_certificate(config_);
  for (auto& each : sites_) {
    each.front.load_certificate();
    if (each.config.http.acme)
      each.front.use_acme(renewer_ ? *renewer_ : renewer_.emplace(config_));
  }
}

void hosted_sites::reload_certificate_files() {
  const auto attempt = [](const auto& load) {
    try {
      load();
    } catch (const std::runtime_error& failure) {
      spdlog::debug("the former certificate stays: {}", failure.what());
    }
  };
  attempt([this] { fallback_certificate_ = configured_certificate(config_); });
  for (auto& each : sites_)
    attempt([&] { each.front.load_certificate(); });
}

void hosted_sites::start_renewing_certificates() {
  if (renewer_)
    renewer_->start();
}

void hosted_sites::stop_renewing_certificates() {
  if (renewer_)
    renewer_->stop();
}

void hosted_sites::add_successor(const descriptor& successor) {
  for (auto& each : sites_) {
    auto [own_end, its_end] = connected_sockets(SOCK_STREAM);
    each.peers.add_successor(std::move(own_end));
    control::send(successor.get(), to_successor::site,
                  {each.config.name, each.observe().is_healthy() ? "1" : "0"}, its_end.get());
  }
  control::send(successor.get(), to_successor::no_more_sites);
}

void hosted_sites::follow(const descriptor& predecessor) {
  for (auto& each : sites_)
    each.is_needed = true;
  for (control::message said;
       (said = control::receive(predecessor.get())).verb != to_successor::no_more_sites;) {
    if (said.verb.empty())
      throw std::runtime_error{"cannot take over from the running server: it has ended"};
    for (auto& each : sites_)
      if (said.verb == to_successor::site && each.config.name == said.text(0)) {
        each.peers.follow(std::move(said.file));
        each.is_needed = said.number(1) != 0;
      }
  }
}

void hosted_sites::boot(const std::function<bool()>& is_stopping) {
  std::atomic<instant> others_wait_until = never;
  std::mutex mutex;
  std::map<hosted_site*, std::string> failures;
  for_each([&](hosted_site& each) {
    const auto is_late = [&] {
      return !each.is_needed && deadline_clock::now() > others_wait_until.load();
    };
    const auto failure = each.workers.start([&] { return is_stopping() || is_late(); });
    const std::scoped_lock lock{mutex};
    if (failure)
      failures[&each] =
          is_late() ? each.config.log_prefix() + "its workers are slow to boot" : *failure;
    else
      others_wait_until = std::min(others_wait_until.load(), deadline_after(patience_with_boot));
  });

  for (const auto& [each, why] : failures)
    if (each->is_needed || failures.size() == sites_.size() || is_stopping())
      throw std::runtime_error{why};
  for (const auto& [each, why] : failures) {
    spdlog::error("{}; the other sites are served meanwhile", why);
    each->workers.keep_trying();
  }
}

void hosted_sites::send_note(const std::string& text) {
  std::ignore = std::ranges::any_of(sites_, [&](auto& each) { return each.peers.send_note(text); });
}

void hosted_sites::for_each(const std::function<void(hosted_site&)>& action) {
  std::vector<std::future<void>> others;
  for (auto each = std::next(sites_.begin()); each != sites_.end(); ++each)
    others.push_back(std::async(std::launch::async, action, std::ref(*each)));
  action(sites_.front());
  for (auto& each : others)
    each.get();
}

http_handler& hosted_sites::handler_for(const http_request& request) {
  const auto place = hosts_.find(request.host);
  return place ? sites_[*place].front : *for_unknown_hosts_;
}

std::shared_ptr<const certificate> hosted_sites::certificate_for(std::string_view name) const {
  const auto place = hosts_.find(lower_case(name));
  auto own = place ? sites_[*place].front.certificates().current.load() : nullptr;
  return own ? own : fallback_certificate_.load();
}

std::vector<std::shared_ptr<worker>> hosted_sites::workers() const {
  std::vector<std::shared_ptr<worker>> all;
  for (const auto& each : sites_)
    std::ranges::move(each.workers.workers(), std::back_inserter(all));
  return all;
}

std::vector<site_snapshot> hosted_sites::observe() const {
  std::vector<site_snapshot> all;
  std::ranges::transform(sites_, std::back_inserter(all), &hosted_site::observe);
  return all;
}

} // namespace troupe
