/// What Beast's WebSocket sits on. A write only adds to a buffer, and so never waits: the
/// connection can then send from anywhere, and the messages that are ready together leave in one
/// system call.
/// Thread: the connection's.
#pragma once

#include "daemon/net/link_stream.hpp"

#include <boost/beast/core/bind_handler.hpp>
#include <boost/beast/core/role.hpp>

#include <functional>
#include <string>

namespace troupe {

class buffered_stream {
public:
  using executor_type = io_executor;
  using error_code = boost::system::error_code;

  /// `on_output` is called after each write.
  buffered_stream(client_link& link, std::function<void()> on_output)
      : input_{link}, on_output_{std::move(on_output)} {}

  [[nodiscard]] executor_type get_executor() const noexcept { return input_.get_executor(); }

  template <class Buffers, class Token>
  auto async_read_some(const Buffers& into, Token&& token) {
    ++reads;
    return input_.async_read_some(into, std::forward<Token>(token));
  }

  template <class Buffers>
  std::size_t write_some(const Buffers& from, error_code& error) {
    const auto before = output.size();
    for (auto each = boost::asio::buffer_sequence_begin(from);
         each != boost::asio::buffer_sequence_end(from); ++each) {
      const boost::asio::const_buffer part = *each;
      output.append(static_cast<const char*>(part.data()), part.size());
    }
    error = {};
    on_output_();
    return output.size() - before;
  }

  template <class Buffers, class Handler>
  void async_write_some(const Buffers& from, Handler&& done) {
    error_code none;
    const auto size = write_some(from, none);
    boost::asio::post(get_executor(),
                      boost::beast::bind_front_handler(std::forward<Handler>(done), none, size));
  }

  // Beast asks for these before it lets a stream be written without a handler, and never calls
  // them.
  template <class Buffers>
  std::size_t write_some(const Buffers& from);
  template <class Buffers>
  std::size_t read_some(const Buffers& into);
  template <class Buffers>
  std::size_t read_some(const Buffers& into, error_code& error);

  std::string output;
  /// It grows whenever the client has sent something.
  std::uint64_t reads = 0;

private:
  link_stream input_;
  std::function<void()> on_output_;
};

// Beast finds these by their names. The connection closes the socket itself, once the buffer is
// out.

template <class Handler>
void async_teardown(boost::beast::role_type /*role*/, buffered_stream& stream, Handler&& done) {
  boost::asio::post(
      stream.get_executor(),
      boost::beast::bind_front_handler(std::forward<Handler>(done), buffered_stream::error_code{}));
}

inline void beast_close_socket(buffered_stream& /*stream*/) {}

} // namespace troupe
