// The keeper's events: signals, messages, and the ends of its children.

#include "daemon/keeper/keeper.hpp"

#include "daemon/keeper/reload_socket.hpp"
#include "daemon/system/process.hpp"

#include <poll.h>
#include <spdlog/spdlog.h>
#include <sys/signalfd.h>
#include <sys/wait.h>

#include <algorithm>
#include <csignal>

namespace troupe {
namespace {

namespace to_keeper = control::to_keeper;
namespace to_server = control::to_server;

/// Ample for all that follows the drain time.
constexpr auto time_to_exit = 15s;

sigset_t set_of(std::initializer_list<int> signals) {
  sigset_t set;
  sigemptyset(&set);
  for (const int each : signals)
    sigaddset(&set, each);
  return set;
}

/// They stay blocked through an `exec`, so none is lost there.
descriptor open_signals() {
  const auto set = set_of({SIGHUP, SIGINT, SIGTERM, SIGCHLD});
  sigprocmask(SIG_BLOCK, &set, nullptr);
  // If it was ignored, children would not be waited for.
  if (struct sigaction before{};
      sigaction(SIGCHLD, nullptr, &before) == 0 && before.sa_handler == SIG_IGN)
    std::signal(SIGCHLD, SIG_DFL);
  return descriptor{signalfd(-1, &set, SFD_CLOEXEC | SFD_NONBLOCK)};
}

} // namespace

keeper::keeper(std::string settings_file)
    : settings_file_{std::move(settings_file)}, signals_{open_signals()} {}

keeper::~keeper() {
  close_listeners([](const auto&) { return true; });
}

int keeper::run() {
  if (state_.servers_started == 0)
    begin_renewal(renewal::cause::first_start);
  while (stop_signal_ == 0 || !state_.servers.empty()) {
    wait();
    for (auto& each : state_.servers)
      read_from(each);
    read_signals();
    read_clients();
    reap();
    look_after_servers();
    if (stop_signal_ != 0 || renewal_)
      continue;
    if (const auto why = renewal_due())
      begin_renewal(*why);
    else if (newer_binary_ && !is_reload_wanted_ && new_clients_.empty() &&
             std::exchange(newer_binary_, std::nullopt) == identity_of(state_.binary))
      state_.execute_binary(settings_file_);
  }
  return exit_status_;
}

void keeper::wait() {
  std::vector<pollfd> wanted{{signals_.get(), POLLIN, 0}, {state_.reload_socket, POLLIN, 0}};
  for (const auto& each : state_.servers)
    wanted.push_back({each.control, POLLIN, 0});
  for (const auto& each : new_clients_)
    wanted.push_back({each.get(), POLLIN, 0});
  const auto pause = std::chrono::ceil<std::chrono::milliseconds>(
      std::min<deadline_clock::duration>(probe_period(), 100ms));
  const bool is_busy = state_.servers.size() != 1 || state_.servers.front().faults > 0 ||
                       !find(phase::serving) || renewal_ || stop_signal_ != 0;
  const auto idle_pause = manager_.watchdog_timeout() > 0s ? probe_period() / 1ms : -1;
  poll(wanted.data(), wanted.size(), static_cast<int>(is_busy ? pause.count() : idle_pause));
}

void keeper::read_signals() {
  for (signalfd_siginfo got{}; read(signals_.get(), &got, sizeof got) > 0;) {
    const auto signal = static_cast<int>(got.ssi_signo);
    if (signal == SIGHUP)
      is_reload_wanted_ = true;
    else if (signal != SIGCHLD)
      stop(signal);
  }
}

void keeper::read_clients() {
  if (auto client = accept_reload_client(state_.reload_socket))
    new_clients_.push_back(std::move(client));
  std::erase_if(new_clients_, [this](descriptor& client) {
    const auto said = control::receive_now(client.get());
    if (said && said->verb == to_keeper::reload && stop_signal_ == 0) {
      is_reload_wanted_ = true;
      waiting_clients_.push_back(std::move(client));
    }
    return said.has_value();
  });
}

void keeper::read_from(server_process& server) {
  while (server.control >= 0) {
    const auto said = control::receive_now(server.control);
    if (!said)
      return;
    if (said->verb.empty())
      close(std::exchange(server.control, -1));
    else
      on_message(server, *said);
  }
}

void keeper::on_message(server_process& from, const control::message& said) {
  if (said.verb == to_keeper::status) {
    on_status(from, said);
  } else if (said.verb == to_keeper::fault) {
    ++from.faults;
  } else if (said.verb == to_keeper::reload) {
    is_reload_wanted_ = true;
  } else if (stop_signal_ != 0) {
    return;
  } else if (said.verb == to_keeper::configured) {
    from.log = {said.text(0), said.text(1)};
    from.drain_ms = said.number(2);
    if (!find(phase::serving))
      use_log(from.log);
  } else if (said.verb == to_keeper::listen) {
    lend_listener(from, said.text(0), said.text(1));
  } else if (said.verb == to_keeper::ready && from.now == phase::booting) {
    renewal_->may_execute_binary = said.number(0) == keeper_state::version;
    promote(from);
  } else if (said.verb == to_keeper::failed && from.now == phase::booting) {
    from.failure = said.text(0);
    if (renewal_->why == renewal::cause::first_start)
      return;
    call_off(from, "a failed start");
    end_renewal(from.failure);
  } else if (said.verb == to_keeper::released) {
    if (const auto* successor = find(phase::serving))
      control::send(successor->control, to_server::released);
  } else if (said.verb == to_keeper::retired && from.now == phase::retiring) {
    from.now = phase::draining;
    from.deadline = never;
    end_renewal(std::nullopt);
  } else if (said.verb == to_keeper::sending && from.now == phase::draining) {
    from.now = phase::sending;
  }
}

// As pid 1 it is also given every orphan.
void keeper::reap() {
  int status = 0;
  for (pid_t pid = 0; (pid = waitpid(-1, &status, WNOHANG)) > 0;) {
    const auto found = std::ranges::find(state_.servers, pid, &server_process::pid);
    if (found == state_.servers.end())
      continue;
    read_from(*found);
    if (found->control >= 0)
      close(found->control);
    auto ended = std::move(*found);
    state_.servers.erase(found);
    on_ended(ended, status);
  }
}

void keeper::on_ended(const server_process& ended, int status) {
  const auto how = describe_end(status);
  // Others may have been waiting for this one.
  for (auto& each : state_.servers)
    if (each.now == phase::draining && stop_signal_ == 0)
      each.deadline = std::max(each.deadline, deadline_after(time_to_exit));

  if (ended.now == phase::failed || (ended.now == phase::booting && stop_signal_ != 0))
    return;
  if (ended.now == phase::booting)
    return end_renewal(ended.failure.empty() ? "the server process " + how + " as it started"
                                             : ended.failure);
  if (ended.now == phase::serving && stop_signal_ != 0)
    exit_status_ = WIFEXITED(status) ? WEXITSTATUS(status) : 1;
  if (ended.now == phase::serving && stop_signal_ == 0)
    on_server_lost(how);
  else if (status != 0)
    spdlog::error("server process {} {}", ended.pid, how);
  if (ended.now == phase::retiring && stop_signal_ == 0) {
    ++state_.counts.servers_lost;
    renewal_->loss = "the new server serves, but the old one " + how +
                     " before it had handed over its Shared entries";
    end_renewal(std::nullopt);
  }
}

void keeper::stop(int signal) {
  if (signal == SIGINT && stop_signal_ == SIGINT) {
    close_listeners([](const auto&) { return true; });
    const auto set = set_of({SIGINT});
    std::signal(SIGINT, SIG_DFL);
    sigprocmask(SIG_UNBLOCK, &set, nullptr);
    raise(SIGINT);
    // The kernel spares pid 1 that signal.
    _exit(128 + SIGINT);
  }
  if (std::exchange(stop_signal_, signal) != 0)
    return;

  // There is nothing to drain yet, and an application that hangs must not make the daemon deaf.
  if (auto* const first = state_.servers_started == 1 ? find(phase::booting) : nullptr)
    ::kill(first->pid, SIGKILL);
  renewal_.reset();
  waiting_clients_.clear();
  close_listeners([](const auto& each) { return each.use != "internal"; });
  std::chrono::milliseconds longest{};
  for (auto& each : state_.servers) {
    control::send(each.control, to_server::stop, {signal_name(signal)});
    longest = std::max(longest, std::chrono::milliseconds{each.drain_ms});
  }
  for (auto& each : state_.servers)
    each.deadline = deadline_after(longest + time_to_exit);
  manager_.report_stopping(longest + time_to_exit);
}

// Its consumers may have taken items already, and get their time to finish those.
void keeper::call_off(server_process& successor, const std::string& cause) {
  successor.now = phase::failed;
  successor.deadline = deadline_after(std::chrono::milliseconds{successor.drain_ms} + time_to_exit);
  control::send(successor.control, to_server::stop, {cause});
}

void keeper::lend_listener(server_process& to, const std::string& use, const std::string& address) {
  auto& all = state_.listeners;
  auto found = std::ranges::find_if(all, [&](const auto& each) {
    return each.use == use && !to.listeners.contains(each.number) &&
           (each.address.empty() || each.address == address);
  });
  if (found == all.end() && address.empty())
    return control::send(to.control, to_server::listener);
  try {
    if (found == all.end())
      found = all.insert(all.end(), listening_socket::open(use, address));
    to.listeners.insert(found->number);
    control::send(to.control, to_server::listener, {}, found->number);
  } catch (const std::runtime_error& failure) {
    control::send(to.control, to_server::listener, {failure.what()});
  }
}

void keeper::close_listeners(const std::function<bool(const listening_socket&)>& is_unwanted) {
  state_.listeners.remove_if([&](const listening_socket& each) {
    if (!is_unwanted(each))
      return false;
    each.close();
    return true;
  });
}

server_process* keeper::find(phase wanted) {
  const auto found = std::ranges::find(state_.servers, wanted, &server_process::now);
  return found == state_.servers.end() ? nullptr : &*found;
}

} // namespace troupe
