#include "daemon/net/socket_file.hpp"

#include "daemon/system/descriptor.hpp"

#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/un.h>

#include <cerrno>
#include <span>
#include <system_error>

namespace troupe {

std::optional<std::string> socket_file::bind(int socket, const std::string& path) {
  sockaddr_un address{.sun_family = AF_UNIX, .sun_path = {}};
  const std::span room{address.sun_path};
  if (path.size() >= room.size())
    return "a socket's path has at most " + std::to_string(room.size() - 1) + " bytes";
  path.copy(room.data(), path.size());
  // NOLINTNEXTLINE(cppcoreguidelines-pro-type-reinterpret-cast): as the socket API asks.
  const auto* name = reinterpret_cast<const sockaddr*>(&address);

  struct stat status {};
  if (lstat(path.c_str(), &status) == 0) {
    if (!S_ISSOCK(status.st_mode))
      return "a file that is not a socket is in the way";
    const descriptor probe{::socket(AF_UNIX, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0)};
    if (connect(probe.get(), name, sizeof address) != 0 && errno == ECONNREFUSED)
      unlink(path.c_str());
  }

  // Like a port on loopback it is open to every user; its directory can narrow that.
  if (::bind(socket, name, sizeof address) != 0 || chmod(path.c_str(), DEFFILEMODE) != 0 ||
      lstat(path.c_str(), &status) != 0)
    return std::generic_category().message(errno);
  path_ = path;
  inode_ = status.st_ino;
  return std::nullopt;
}

void socket_file::remove() noexcept {
  if (struct stat status{}; lstat(path_.c_str(), &status) == 0 && status.st_ino == inode_)
    unlink(path_.c_str());
  path_.clear();
}

} // namespace troupe
