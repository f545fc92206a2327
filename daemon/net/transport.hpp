/// A client's non-blocking socket, with TLS over it or not. The handshake happens within `read`.
/// Thread: the connection's.
/// Lifetime: does not own the socket, and is not used once that has closed.
#pragma once

#include <openssl/types.h>

#include <cstddef>
#include <cstdint>
#include <memory>
#include <span>
#include <string_view>

namespace troupe {

class transport {
public:
  enum class status : std::uint8_t { moved, needs_input, needs_room, ended, failed };

  struct transfer {
    status what = status::failed;
    std::size_t bytes = 0;
  };

  /// The most that one TLS record holds.
  static constexpr std::size_t record_bytes = std::size_t{16} << 10U;

  explicit transport(int socket) noexcept : socket_{socket} {}

  [[nodiscard]] bool accept_tls(SSL_CTX* context);

  /// What the handshake has agreed on, such as `h2`, or empty.
  [[nodiscard]] std::string_view protocol() const noexcept;

  [[nodiscard]] int socket() const noexcept { return socket_; }
  [[nodiscard]] bool secure() const noexcept { return session_ != nullptr; }

  /// With room for a record, nothing stays inside OpenSSL: the socket shows if there is more.
  [[nodiscard]] transfer read(std::span<char> into);

  /// TLS only. Takes all of `bytes` or none, and after `needs_room` must be given the same again.
  [[nodiscard]] transfer write_record(std::string_view bytes);

  /// What the kernel has taken, but not yet sent. A Unix socket keeps nothing back.
  [[nodiscard]] std::size_t unsent() const noexcept;

  /// Tells a TLS client that nothing was cut off. Later input is only good for dropping.
  void end_tls();

  /// Makes the close look like a failure.
  void reset_on_close();

private:
  struct freer {
    void operator()(SSL* session) const noexcept;
  };

  transfer outcome_of(int result);

  int socket_;
  std::unique_ptr<SSL, freer> session_;
};

} // namespace troupe
