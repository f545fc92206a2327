#include "daemon/keeper/reload_socket.hpp"

#include <fcntl.h>
#include <spdlog/fmt/fmt.h>
#include <sys/socket.h>
#include <sys/un.h>

#include <cstddef>
#include <fstream>
#include <map>
#include <random>
#include <ranges>
#include <set>
#include <system_error>

namespace troupe {
namespace {

constexpr std::string_view name_start = "@troupe-keeper/";

/// `call` is `bind` or `connect`.
descriptor socket_for(std::string_view name, int (*call)(int, const sockaddr*, socklen_t)) {
  sockaddr_un address{.sun_family = AF_UNIX, .sun_path = {}};
  const auto size = 1 + name.substr(1).copy(&address.sun_path[1], sizeof address.sun_path - 1);
  descriptor opened{socket(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC | SOCK_NONBLOCK, 0)};
  const bool worked = call(opened.get(), reinterpret_cast<const sockaddr*>(&address),
                           offsetof(sockaddr_un, sun_path) + size) == 0;
  return worked ? std::move(opened) : descriptor{};
}

ucred peer_of(const descriptor& connected) {
  ucred peer{.pid = 0, .uid = static_cast<uid_t>(-1), .gid = 0};
  socklen_t size = sizeof peer;
  getsockopt(connected.get(), SOL_SOCKET, SO_PEERCRED, &peer, &size);
  return peer;
}

std::set<std::string> keeper_names() {
  std::set<std::string> names;
  std::ifstream table{"/proc/net/unix"};
  for (std::string word; table >> word;)
    if (word.starts_with(name_start))
      names.insert(word);
  return names;
}

} // namespace

descriptor open_reload_socket() {
  std::random_device random;
  auto opened = socket_for(fmt::format("{}{:08x}{:08x}", name_start, random(), random()), bind);
  if (!opened || listen(opened.get(), SOMAXCONN) != 0)
    throw std::system_error{errno, std::generic_category(), "cannot listen for troupe reload"};
  return opened;
}

descriptor connect_to_keeper(std::optional<pid_t> pid) {
  std::map<pid_t, descriptor> found;
  for (const auto& name : keeper_names()) {
    auto connected = socket_for(name, connect);
    // The pid is 0 for one in another container.
    const auto peer = peer_of(connected);
    if (peer.pid != 0 && peer.pid == pid.value_or(peer.pid) &&
        (geteuid() == 0 || geteuid() == peer.uid))
      found[peer.pid] = std::move(connected);
  }
  if (found.empty())
    throw std::runtime_error{fmt::format("found no troupe serve{} that this user may reload",
                                         pid ? fmt::format(" with pid {}", *pid) : "")};
  if (found.size() > 1)
    throw std::runtime_error{fmt::format("several daemons are running; give one of their pids: {}",
                                         fmt::join(std::views::keys(found), ", "))};
  auto& chosen = found.begin()->second;
  fcntl(chosen.get(), F_SETFL, 0);
  return std::move(chosen);
}

descriptor accept_reload_client(int listening) {
  descriptor client{accept4(listening, nullptr, nullptr, SOCK_CLOEXEC)};
  const auto user = peer_of(client).uid;
  return user == 0 || user == geteuid() ? std::move(client) : descriptor{};
}

} // namespace troupe
