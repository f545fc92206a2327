#include "daemon/keeper/listening_socket.hpp"

#include "actors/core/descriptor.hpp"
#include "daemon/syntax/authority.hpp"

#include <netdb.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/un.h>

#include <cerrno>
#include <memory>
#include <span>
#include <stdexcept>
#include <system_error>

namespace troupe {
namespace {

constexpr std::string_view unix_prefix = "unix:";

void require(bool succeeded) {
  if (!succeeded)
    throw std::runtime_error{std::generic_category().message(errno)};
}

descriptor new_socket(int family) {
  descriptor opened{socket(family, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0)};
  require(static_cast<bool>(opened));
  return opened;
}

descriptor bind_tcp(const std::string& address) {
  const auto wanted = parse_authority(address);
  if (!wanted || !wanted->port)
    throw std::runtime_error{"expected HOST:PORT or [IPV6]:PORT"};
  std::string host{wanted->host};
  if (host.starts_with('['))
    host = host.substr(1, host.size() - 2);

  addrinfo hints{};
  hints.ai_flags = AI_NUMERICSERV;
  hints.ai_socktype = SOCK_STREAM;
  addrinfo* first = nullptr;
  if (const int error =
          getaddrinfo(host.c_str(), std::to_string(*wanted->port).c_str(), &hints, &first))
    throw std::runtime_error{gai_strerror(error)};
  const std::unique_ptr<addrinfo, decltype(&freeaddrinfo)> found{first, freeaddrinfo};

  auto opened = new_socket(found->ai_family);
  const int on = 1;
  require(setsockopt(opened.get(), SOL_SOCKET, SO_REUSEADDR, &on, sizeof on) == 0 &&
          bind(opened.get(), found->ai_addr, found->ai_addrlen) == 0);
  return opened;
}

/// Takes the place of a socket that nobody listens on, and of nothing else.
descriptor bind_unix(const std::string& path, std::uint64_t& inode) {
  sockaddr_un address{.sun_family = AF_UNIX, .sun_path = {}};
  const std::span room{address.sun_path};
  if (path.size() >= room.size())
    throw std::runtime_error{"a socket's path has at most " + std::to_string(room.size() - 1) +
                             " bytes"};
  path.copy(room.data(), path.size());
  const auto* name = reinterpret_cast<const sockaddr*>(&address);

  struct stat status {};
  if (lstat(path.c_str(), &status) == 0) {
    if (!S_ISSOCK(status.st_mode))
      throw std::runtime_error{"a file that is not a socket is in the way"};
    if (const auto probe = new_socket(AF_UNIX);
        connect(probe.get(), name, sizeof address) != 0 && errno == ECONNREFUSED)
      unlink(path.c_str());
  }

  // Like a port on loopback it is open to every user; its directory can narrow that.
  auto opened = new_socket(AF_UNIX);
  require(bind(opened.get(), name, sizeof address) == 0 && chmod(path.c_str(), DEFFILEMODE) == 0 &&
          lstat(path.c_str(), &status) == 0);
  inode = status.st_ino;
  return opened;
}

} // namespace

listening_socket listening_socket::open(std::string use, std::string address) {
  listening_socket made{std::move(use), std::move(address)};
  try {
    auto bound = made.address.starts_with(unix_prefix)
                     ? bind_unix(made.address.substr(unix_prefix.size()), made.inode)
                     : bind_tcp(made.address);
    require(listen(bound.get(), SOMAXCONN) == 0);
    made.number = bound.release();
  } catch (const std::runtime_error& why) {
    throw std::runtime_error{made.use + ".listen: cannot listen on " + made.address + ": " +
                             why.what()};
  }
  return made;
}

void listening_socket::close() const noexcept {
  if (address.starts_with(unix_prefix)) {
    const auto* const path = &address[unix_prefix.size()];
    if (struct stat status{}; lstat(path, &status) == 0 && status.st_ino == inode)
      unlink(path);
  }
  ::close(number);
}

} // namespace troupe
