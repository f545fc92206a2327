// The keeper's watch over its servers: their deadlines, their proof of progress, and systemd's
// watchdog.

#include "daemon/keeper/keeper.hpp"

#include <spdlog/spdlog.h>

#include <algorithm>
#include <csignal>

namespace troupe {
namespace {

/// A thread may have faulted with a lock that all the others need.
constexpr auto longest_silence_after_fault = 3s;

/// Only the newest few old servers may take their time.
constexpr std::size_t most_patient_servers = 4;
constexpr std::ptrdiff_t most_sending_servers = 16;

/// A hurried server gives `php.drain_timeout` to uploads, to its queue, to its workers and to
/// downloads, one after another, and then needs about this long.
constexpr auto time_after_last_drain = 20s;

bool answers_probes(const server_process& server) {
  return server.control >= 0 && server.now != server_process::phase::booting &&
         server.now != server_process::phase::failed;
}

} // namespace

// Often, so that a passing fault, such as a worker's recycling, costs only a few pings.
deadline_clock::duration keeper::probe_period() const {
  const auto timeout = manager_.watchdog_timeout();
  return timeout > 0s ? std::clamp<deadline_clock::duration>(timeout / 8, 1ms, 500ms) : 500ms;
}

void keeper::look_after_servers() {
  const auto now = deadline_clock::now();
  auto draining = old_servers();
  auto sending = std::ranges::count(state_.servers, phase::sending, &server_process::now);
  bool follows_one_that_drains = false;
  for (auto& each : state_.servers) {
    if (each.now == phase::draining)
      hurry_if_due(each, draining-- > most_patient_servers);
    else if (each.now == phase::sending)
      hurry_if_due(each, sending-- > most_sending_servers);
    // One that drains has to outlive those before it.
    const bool may_wait = each.now == phase::draining &&
                          std::exchange(follows_one_that_drains, true) && stop_signal_ == 0;
    if (now >= each.deadline && each.now == phase::booting && renewal_) {
      call_off(each, "a slow start");
      end_renewal("the server process has not booted in time");
    } else if (now >= each.deadline && !may_wait) {
      kill(each, "has not ended in time");
    }
  }
  if (now >= next_probe_)
    probe();
}

void keeper::hurry_if_due(server_process& old, bool is_one_too_many) {
  if (old.hurry_at == never || stop_signal_ != 0 ||
      (!is_one_too_many && deadline_clock::now() < old.hurry_at))
    return;
  control::send(old.control, control::to_server::hurry);
  old.hurry_at = never;
  old.deadline =
      deadline_after(4 * std::chrono::milliseconds{old.drain_ms} + time_after_last_drain);
}

void keeper::probe() {
  const auto now = deadline_clock::now();
  const auto timeout = manager_.watchdog_timeout();
  next_probe_ = now + probe_period();
  for (auto& each : state_.servers) {
    if (!answers_probes(each) || (each.faults == 0 && timeout == 0s))
      continue;
    if (!std::exchange(each.owes_status, true))
      control::send(each.control, control::to_server::probe);
    if (each.faults > 0 &&
        (each.silent_ms += probe_period() / 1ms) > longest_silence_after_fault / 1ms)
      kill(each, "has hung after a fault");
  }
  if (timeout == 0s || (renewal_ && renewal_->why == renewal::cause::first_start))
    return;

  // A drain and a start have deadlines of their own, which the watchdog must not cut short.
  if (stop_signal_ != 0 || !find(phase::serving))
    ping();
  else if (now - last_ping_ > timeout / 2 && !std::exchange(has_logged_silence_, true))
    spdlog::error("systemd's watchdog gets no pings: {}",
                  unhealthy_for_.empty() ? "the server does not answer" : unhealthy_for_);
}

void keeper::on_status(server_process& from, const control::message& said) {
  from.owes_status = false;
  if (said.number(0) != 0)
    from.silent_ms = 0;
  from.is_stalled = said.number(1) == 0;
  if (from.now != phase::serving)
    return;
  unhealthy_for_ = said.text(2);
  if (unhealthy_for_.empty() && manager_.watchdog_timeout() > 0s)
    ping();
}

void keeper::ping() {
  manager_.report_alive();
  last_ping_ = deadline_clock::now();
  has_logged_silence_ = false;
}

void keeper::kill(server_process& server, const char* why) {
  ::kill(server.pid, SIGKILL);
  server.deadline = never;
  server.silent_ms = 0;
  spdlog::error("server process {} {}, and is killed", server.pid, why);
}

} // namespace troupe
