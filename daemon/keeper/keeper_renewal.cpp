// One server after another. A reload, an upgrade, a fault and a lost server all take these steps.

#include "daemon/keeper/keeper.hpp"

#include "daemon/system/logs.hpp"

#include <spdlog/spdlog.h>
#include <sys/socket.h>

#include <algorithm>
#include <csignal>

namespace troupe {
namespace {

namespace to_server = control::to_server;

constexpr auto longest_boot = 120s;
constexpr auto longest_handover = 60s;

/// After this, an old server's requests and downloads get only `php.drain_timeout` more.
constexpr auto longest_patience = 10min;

/// With this many, a renewal waits until one has ended.
constexpr std::size_t most_old_servers = 8;

/// Each renewal starts with an empty OPcache. So a crash that a client repeats gets one this often,
/// unless that many threads are parked, each of which keeps some memory.
constexpr auto pause_after_fault = 5s;
constexpr unsigned most_parked_threads = 64;

/// A site that crashes as it boots will do so in the next server too, at the other sites' cost.
constexpr auto pause_after_fault_in_boot = 5min;

} // namespace

std::size_t keeper::old_servers() const {
  return std::ranges::count_if(state_.servers, [](const auto& each) {
    return each.now > phase::serving && each.now != phase::sending;
  });
}

std::optional<keeper::renewal::cause> keeper::renewal_due() {
  const auto* const current = find(phase::serving);
  if (current && old_servers() >= most_old_servers) {
    if ((is_reload_wanted_ || current->faults > 0) && !std::exchange(has_logged_wait_, true))
      spdlog::warn("the next renewal waits until one of {} old servers has ended",
                   most_old_servers);
    return std::nullopt;
  }
  has_logged_wait_ = false;
  if (is_reload_wanted_)
    return renewal::cause::reload;
  const bool has_paused = deadline_clock::now() >= state_.next_unasked_start;
  if (!current)
    return has_paused ? std::optional{renewal::cause::lost_server} : std::nullopt;
  const bool is_urgent =
      failed_starts_ == 0 && (current->faults >= most_parked_threads || current->is_stalled);
  if (current->faults > 0 && (has_paused || is_urgent))
    return renewal::cause::fault;
  return std::nullopt;
}

void keeper::begin_renewal(renewal::cause why) {
  renewal_.emplace(why);
  if (why == renewal::cause::reload) {
    is_reload_wanted_ = false;
    renewal_->clients = std::exchange(waiting_clients_, {});
    manager_.report_reloading();
    spdlog::info("reloading");
  } else if (why != renewal::cause::first_start && is_fallback_next()) {
    renewal_->is_fallback = true;
    spdlog::warn("starting a server from the last binary and settings that worked");
  } else if (why == renewal::cause::fault) {
    spdlog::warn("replacing the server process, since a thread has faulted");
  }
  try {
    start_server();
  } catch (const std::system_error& failure) {
    end_renewal(failure.what());
  }
}

void keeper::start_server() {
  const auto* const current = find(phase::serving);
  auto [own_end, its_end] = connected_sockets(SOCK_SEQPACKET);
  const auto [older_end, newer_end] = connected_sockets(SOCK_SEQPACKET);
  const auto binary = renewal_->is_fallback
                          ? fmt::format("/proc/{}/exe", current ? current->pid : getpid())
                          : state_.binary;
  renewal_->binary = identity_of(binary);
  if (!renewal_->is_fallback)
    renewal_->settings = copy_of(settings_file_);
  else if (state_.good_settings >= 0)
    control::send(own_end.get(), to_server::settings, {}, state_.good_settings);
  const auto pid = spawn_server(binary, settings_file_, its_end);

  auto& started = state_.servers.emplace_back(pid, own_end.release());
  if (renewal_->why != renewal::cause::first_start)
    started.deadline = deadline_after(longest_boot);
  control::send(started.control, to_server::start, {std::to_string(++state_.servers_started)},
                current ? newer_end.get() : -1);
  if (current)
    control::send(current->control, to_server::successor, {}, older_end.get());
}

void keeper::promote(server_process& successor) {
  auto* const predecessor = find(phase::serving);
  successor.now = phase::serving;
  successor.deadline = never;
  renewal_->booted_with_fault = successor.faults > 0;
  last_ping_ = deadline_clock::now();
  if (renewal_->settings)
    std::ignore = descriptor{std::exchange(state_.good_settings, renewal_->settings.release())};
  use_log(successor.log);
  control::send(successor.control, to_server::serve);
  send_counts(successor);
  if (!predecessor)
    return end_renewal(std::nullopt);

  predecessor->now = phase::retiring;
  predecessor->deadline = deadline_after(longest_handover);
  predecessor->hurry_at = deadline_after(longest_patience);
  // Nobody asked for this one, so it must cost no request, however long.
  const bool is_patient = renewal_->why == renewal::cause::fault;
  control::send(predecessor->control, to_server::retire, {is_patient ? "1" : "0"});
}

void keeper::end_renewal(const std::optional<std::string>& failure) {
  const auto ended = *std::exchange(renewal_, std::nullopt);
  if (failure && ended.why == renewal::cause::first_start)
    throw std::runtime_error{*failure};

  if (!failure)
    failed_starts_ = 0;
  else if (ended.why != renewal::cause::reload)
    ++failed_starts_;
  if (failure || !ended.loss.empty())
    ++state_.counts.failed_reloads;
  else if (ended.why == renewal::cause::reload)
    ++state_.counts.reloads;
  if (!failure && ended.may_execute_binary && ended.binary != identity_of("/proc/self/exe"))
    newer_binary_ = ended.binary;

  const auto* const current = find(phase::serving);
  if (current) {
    close_listeners([&](const auto& each) {
      return !each.address.empty() && !current->listeners.contains(each.number);
    });
    send_counts(*current);
    control::send(current->control, failure ? to_server::successor_failed : to_server::released);
  }
  if (is_fallback_next())
    state_.next_unasked_start = {};
  else if (!current)
    state_.next_unasked_start = deadline_after(100ms * (1U << std::min(failed_starts_, 6U)));
  else if (ended.booted_with_fault)
    state_.next_unasked_start = deadline_after(pause_after_fault_in_boot);
  else if (ended.why == renewal::cause::fault)
    state_.next_unasked_start = deadline_after(pause_after_fault);
  else if (!failure)
    state_.next_unasked_start =
        std::min(state_.next_unasked_start, deadline_after(pause_after_fault));
  report(ended, failure);
}

void keeper::report(const renewal& ended, const std::optional<std::string>& failure) {
  if (!ended.loss.empty()) {
    spdlog::error("reload failed: {}", ended.loss);
    manager_.report_ready("Serving. The reload failed: " + ended.loss);
  } else if (!failure) {
    if (ended.why != renewal::cause::first_start)
      spdlog::info(ended.why == renewal::cause::reload ? "reloaded"
                                                       : "the server process has been replaced");
    manager_.report_ready("Serving");
  } else if (find(phase::serving)) {
    spdlog::error("reload failed, and the old server serves on: {}", *failure);
    manager_.report_ready("Serving as before. The reload failed: " + *failure);
  } else {
    spdlog::error("reload failed, and no server is running: {}", *failure);
    manager_.report_ready("No server is running: " + *failure);
  }
  for (const auto& each : ended.clients)
    control::send(each.get(), control::outcome, {failure.value_or(ended.loss)});
}

void keeper::on_server_lost(const std::string& how) {
  spdlog::error(
      "the server process {}, with its connections and its Shared entries; starting another", how);
  ++state_.counts.servers_lost;
  if (auto* const predecessor = find(phase::retiring)) {
    predecessor->now = phase::draining;
    predecessor->deadline = never;
    end_renewal("the new server process " + how);
  } else if (auto* const successor = find(phase::booting)) {
    // It has booted with entries that are gone, so it starts over.
    call_off(*successor, "a lost server");
    is_reload_wanted_ = is_reload_wanted_ || renewal_->why == renewal::cause::reload;
    std::ranges::move(renewal_->clients, std::back_inserter(waiting_clients_));
    renewal_.reset();
  }
  state_.next_unasked_start = std::min(state_.next_unasked_start, deadline_clock::now());
}

void keeper::send_counts(const server_process& to) const {
  const auto& counts = state_.counts;
  control::send(to.control, to_server::counts,
                {std::to_string(counts.started_at), std::to_string(counts.reloads),
                 std::to_string(counts.failed_reloads), std::to_string(counts.servers_lost)});
}

void keeper::use_log(const log_settings& chosen) {
  start_logs(state_.log = chosen);
}

} // namespace troupe
