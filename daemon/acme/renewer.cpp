#include "daemon/acme/renewer.hpp"

#include "actors/core/clock.hpp"
#include "config/text.hpp"
#include "daemon/acme/order.hpp"
#include "daemon/syntax/ascii.hpp"
#include "daemon/syntax/digests.hpp"

#include <fmt/chrono.h>
#include <pthread.h>
#include <spdlog/spdlog.h>

namespace troupe::acme {
namespace {

using std::chrono::seconds;
using std::chrono::sys_seconds;

/// Even if the authority asks for more.
constexpr seconds longest_wait = 24h;

sys_seconds now() {
  return std::chrono::floor<seconds>(std::chrono::system_clock::now());
}

/// 2 s, 16 s, 2 min, 17 min, and then an hour. Let's Encrypt allows five failures in an hour.
seconds backoff(unsigned earlier_attempts) {
  return std::min<seconds>(2s * (1U << (3 * std::min(earlier_attempts, 4U))), 1h);
}

/// With a third of its life left; or at once, if it lacks a host.
sys_seconds renewal_time(const certificate& held, const std::vector<std::string>& hosts) {
  if (!std::ranges::all_of(hosts, [&](const auto& host) { return held.covers(host); }))
    return {};
  return held.valid_until() - (held.valid_until() - held.valid_from()) / 3;
}

} // namespace

renewer::renewer(const settings& config)
    : authority_{config.acme}, stored_{config}, thumbprint_{to_base64url(sha256(account_.jwk()))} {}

void renewer::add(const settings& site, holding& its) {
  its.current = stored_.certificate_of(site);
  subjects_.push_back({&site, &its});
}

void renewer::start() {
  thread_ = std::jthread{[this](const std::stop_token& stop) { run(stop); }};
}

std::optional<std::string> renewer::answer_to(std::string_view path) const {
  constexpr std::string_view prefix = "/.well-known/acme-challenge/";
  const auto token = path.starts_with(prefix) ? path.substr(prefix.size()) : "";
  if (token.empty() || !ascii::is_word(token, "-_"))
    return std::nullopt;
  return std::string{token} + '.' + thumbprint_;
}

sys_seconds renewer::subject::due() const {
  const auto held = its->current.load();
  return std::max(tried.next, held ? renewal_time(*held, site->hosts) : sys_seconds{});
}

void renewer::run(const std::stop_token& stop) {
  pthread_setname_np(pthread_self(), "acme");
  // The server before this one may have been at work while this one booted.
  for (auto& each : subjects_) {
    if (auto stored = stored_.certificate_of(*each.site))
      each.its->current = std::move(stored);
    each.tried = stored_.attempts_of(*each.site);
    // It was written by a clock that has been set back since.
    if (each.tried.next > now() + longest_wait)
      each.tried.next = {};
  }
  while (!stop.stop_requested()) {
    auto& first = *std::ranges::min_element(subjects_, {}, &subject::due);
    // The clock may be set meanwhile, or the machine suspended.
    if (const auto left = first.due() - now(); left > 0s)
      pause(std::min<seconds>(left, 1h), stop);
    else
      renew(first, stop);
  }
}

void renewer::renew(subject& one, const std::stop_token& stop) {
  const auto& site = *one.site;
  const auto before = one.tried;
  auto wait = backoff(before.count);
  try {
    try {
      // It counts from its start, so that a daemon which crashes again and again backs off too.
      stored_.keep(site, one.tried = {before.count + 1, now() + wait});
      const auto got =
          stored_.keep(site, order_certificate(authority_, account_, site.hosts, stop));
      one.its->current = got;
      spdlog::info("{}got a certificate for {}, valid until {:%F %T} UTC", site.log_prefix(),
                   joined(site.hosts, ", "),
                   fmt::gmtime(std::chrono::system_clock::to_time_t(got->valid_until())));
      // If it lacks a host, or the clock is far ahead, it is due already. The pauses then grow on.
      if (renewal_time(*got, site.hosts) > now())
        one.tried = {};
    } catch (const std::exception& failure) {
      if (stop.stop_requested())
        return stored_.keep(site, before);
      if (const auto* said = dynamic_cast<const refused*>(&failure))
        wait = std::clamp<seconds>(said->retry_after, wait, longest_wait);
      one.tried.next = now() + wait;
      ++one.its->failures;
      spdlog::error("{}no certificate for {}: {}; trying again in {} s", site.log_prefix(),
                    joined(site.hosts, ", "), failure.what(), wait.count());
    }
    stored_.keep(site, one.tried);
  } catch (const std::exception& failure) {
    spdlog::error("{}{}", site.log_prefix(), failure.what());
  }
}

} // namespace troupe::acme
