/// A socket that the keeper listens on, and lends to each server. It is plain data, so that it can
/// cross the keeper's own `exec`.
#pragma once

#include <cstdint>
#include <string>

namespace troupe {

struct listening_socket {
  /// `http` or `internal`; or `plain`, for one of systemd's that never speaks TLS.
  std::string use{};
  /// `HOST:PORT`, `[IPV6]:PORT` or `unix:PATH`, as the setting has it. Empty if systemd opened it.
  std::string address{};
  int number = -1;
  /// Of a Unix socket's file.
  std::uint64_t inode = 0;

  /// Throws `std::runtime_error`, with one line for the operator.
  [[nodiscard]] static listening_socket open(std::string use, std::string address);

  /// It also removes its file, unless somebody else has put another there since.
  void close() const noexcept;
};

} // namespace troupe
