#include "daemon/system/systemd.hpp"

#include "daemon/system/logs.hpp"

#include <spdlog/spdlog.h>
#include <sys/socket.h>
#include <systemd/sd-daemon.h>

#include <algorithm>
#include <cerrno>
#include <cstdlib>
#include <span>
#include <stdexcept>
#include <system_error>
#include <vector>

namespace troupe {
namespace {

/// systemd drops a message of more than 4096 bytes, and an escape takes four for one.
constexpr std::size_t longest_status = 900;

std::vector<std::string> take_socket_names() {
  char** names = nullptr;
  const int count = sd_listen_fds_with_names(/*unset_environment=*/1, &names);
  if (count < 0)
    throw std::system_error{-count, std::generic_category(), "cannot take the LISTEN_FDS sockets"};
  std::vector<std::string> copies;
  for (char* name : std::span{names, static_cast<std::size_t>(count)}) {
    copies.emplace_back(name);
    std::free(name);
  }
  std::free(names);
  return copies;
}

/// With no `FileDescriptorName`, a socket has the name of its unit, or else "unknown".
bool is_unnamed(std::string_view name) {
  return name == "unknown" || name.ends_with(".socket");
}

void send(const std::string& message) {
  if (const int result = sd_notify(/*unset_environment=*/0, message.c_str()); result < 0)
    spdlog::warn("cannot write to NOTIFY_SOCKET: {}", std::generic_category().message(-result));
}

} // namespace

std::vector<inherited_socket> take_inherited_sockets() {
  std::vector<inherited_socket> taken;
  int number = SD_LISTEN_FDS_START;
  for (const auto& name : take_socket_names()) {
    const auto refuse = [&](const char* why) {
      throw std::runtime_error{fmt::format("the inherited socket \"{}\" {}", name, why)};
    };
    if (sd_is_socket(number, AF_UNSPEC, SOCK_STREAM, /*listening=*/1) <= 0)
      refuse("is not a listening stream socket; use ListenStream= and Accept=no");
    if (name != "http" && name != "plain" && name != "internal" && !is_unnamed(name))
      refuse("has no use; set FileDescriptorName= to http, plain or internal");
    if (name == "internal" && std::ranges::count(taken, name, &inherited_socket::use) > 0)
      refuse("is one too many; Troupe takes one named internal");
    taken.push_back({is_unnamed(name) ? "http" : name, descriptor{number++}});
  }
  return taken;
}

bool is_for_main_process(std::string_view variable) noexcept {
  return variable.starts_with("NOTIFY_SOCKET=") || variable.starts_with("WATCHDOG_USEC=") ||
         variable.starts_with("WATCHDOG_PID=");
}

service_manager::service_manager() {
  if (std::uint64_t micros = 0; sd_watchdog_enabled(/*unset_environment=*/0, &micros) > 0)
    timeout_ = std::chrono::microseconds{micros};
}

void service_manager::report_ready(std::string_view status) const {
  send("READY=1\nSTATUS=" + printable(shortened(status, longest_status)));
}

void service_manager::report_reloading() const {
  const auto now = std::chrono::steady_clock::now().time_since_epoch();
  send(fmt::format("RELOADING=1\nMONOTONIC_USEC={}\nSTATUS=Reloading",
                   now / std::chrono::microseconds{1}));
}

void service_manager::report_stopping(std::chrono::microseconds longest) const {
  send("STOPPING=1\nSTATUS=Draining\nEXTEND_TIMEOUT_USEC=" + std::to_string(longest.count()));
}

void service_manager::report_alive() const {
  send("WATCHDOG=1");
}

} // namespace troupe
