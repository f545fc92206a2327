/// A `client_link` as one of Asio's streams, for code that is written against those.
/// Thread: the link's.
/// Lifetime: the link outlives it, and its operations.
#pragma once

#include "daemon/net/client.hpp"

#include <boost/asio/buffer.hpp>
#include <boost/asio/compose.hpp>
#include <boost/asio/post.hpp>

#include <optional>

namespace troupe {

class link_stream {
public:
  using executor_type = io_executor;

  explicit link_stream(client_link& link) noexcept : link_{link} {}

  [[nodiscard]] executor_type get_executor() const noexcept { return link_.socket.get_executor(); }
  [[nodiscard]] client_link& link() const noexcept { return link_; }

  template <class Buffers, class Token>
  auto async_read_some(const Buffers& into, Token&& token) {
    const boost::asio::mutable_buffer first = *boost::asio::buffer_sequence_begin(into);
    return repeat(
        [this, first] {
          return read({static_cast<char*>(first.data()), first.size()});
        },
        std::forward<Token>(token));
  }

  template <class Buffers, class Token>
  auto async_write_some(const Buffers& from, Token&& token) {
    return repeat(
        [this, from] {
          const auto room = record_buffer();
          return write({room.data(), boost::asio::buffer_copy(
                                         boost::asio::buffer(room.data(), room.size()), from)});
        },
        std::forward<Token>(token));
  }

private:
  using error_code = boost::system::error_code;

  [[nodiscard]] transport::transfer read(std::span<char> into);
  [[nodiscard]] transport::transfer write(std::string_view bytes) const;
  [[nodiscard]] static std::span<char> record_buffer() noexcept;

  /// Tries `attempt` whenever the socket is ready for it. The handler never runs within the call.
  template <class Attempt, class Token>
  auto repeat(Attempt attempt, Token&& token) {
    auto step = [this, attempt, has_waited = false, result = std::optional<transport::transfer>{}](
                    auto& self, error_code error = {}) mutable {
      using enum transport::status;
      if (error || !link_.socket.is_open())
        result = transport::transfer{failed};
      const auto got = result ? *result : attempt();
      const bool may_complete = std::exchange(has_waited, true);
      auto& socket = link_.socket;
      if (got.what == needs_input || got.what == needs_room)
        return socket.async_wait(got.what == needs_room ? socket_event::room : socket_event::input,
                                 std::move(self));
      if (!may_complete) {
        result = got;
        return boost::asio::post(socket.get_executor(), std::move(self));
      }
      self.complete(got.what == moved   ? error_code{}
                    : got.what == ended ? error_code{boost::asio::error::eof}
                                        : error_code{boost::asio::error::connection_reset},
                    got.bytes);
    };
    return boost::asio::async_compose<Token, void(error_code, std::size_t)>(std::move(step), token,
                                                                            link_.socket);
  }

  client_link& link_;
  /// The last read had room to spare, so another at once would most likely find nothing.
  bool is_drained_ = false;
};

} // namespace troupe
