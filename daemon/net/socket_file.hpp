/// The file that names a listening Unix socket. It is removed when this object ends.
/// Thread: one at a time.
#pragma once

#include <sys/types.h>

#include <optional>
#include <string>

namespace troupe {

class socket_file {
public:
  socket_file() = default;
  socket_file(const socket_file&) = delete;
  socket_file& operator=(const socket_file&) = delete;
  ~socket_file() { remove(); }

  /// Takes the place of a socket that nobody listens on, and of nothing else. Returns why not.
  [[nodiscard]] std::optional<std::string> bind(int socket, const std::string& path);

  /// Spares a file that somebody else has put there since.
  void remove() noexcept;

private:
  std::string path_;
  ino_t inode_ = 0;
};

} // namespace troupe
