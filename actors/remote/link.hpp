/// One connection to Redis, with its commands pipelined. hiredis formats and parses; Asio does the
/// I/O. A link that has been silent for its timeout asks for a PONG, so a dead peer is noticed.
/// Thread: its store's.
/// Lifetime: once broken or closed, it is of no more use. Its own handlers keep it until then.
#pragma once

#include "actors/core/clock.hpp"
#include "actors/remote/response.hpp"
#include "config/settings.hpp"

#include <boost/asio/awaitable.hpp>
#include <boost/asio/generic/stream_protocol.hpp>
#include <boost/asio/ip/tcp.hpp>
#include <boost/asio/ssl/context.hpp>
#include <boost/asio/ssl/stream.hpp>
#include <boost/asio/steady_timer.hpp>

#include <deque>
#include <memory>
#include <span>
#include <string_view>

struct redisReader;

namespace troupe::remote {

class link : public std::enable_shared_from_this<link> {
public:
  struct owner {
    /// The owner then closes it.
    std::function<void(const std::string& why)> on_broken;
    /// Given if the link subscribes.
    std::function<void(const std::string& message)> on_published{};
    /// Called about once in each timeout. It may make calls of its own.
    std::function<void()> on_tick{};
  };

  link(boost::asio::io_context& io, const store_settings& config, boost::asio::ssl::context& tls,
       owner told);

  /// Commands need not wait for the connection. Their timeout covers it.
  void open();
  void call(std::span<const std::string_view> command, response_handler done);

  /// The commands that have no answer yet fail with `why`.
  void close(const std::string& why);

private:
  using protocol = boost::asio::generic::stream_protocol;

  struct unanswered {
    response_handler done;
    instant deadline;
  };

  boost::asio::awaitable<void> connect();
  boost::asio::awaitable<void> secure();
  boost::asio::awaitable<void> read_replies();
  boost::asio::awaitable<void> keep_time();
  void run(boost::asio::awaitable<void> work);
  void flush();
  void take_in(std::string_view bytes);
  void break_off(const std::string& why) const;

  const store_settings& config_;
  owner owner_;
  /// Without TLS, only its socket is used.
  boost::asio::ssl::stream<protocol::socket> stream_;
  boost::asio::ip::tcp::resolver resolver_;
  boost::asio::steady_timer timer_;
  std::unique_ptr<redisReader, void (*)(redisReader*)> parser_;
  std::deque<unanswered> unanswered_;
  std::string unwritten_;
  std::string being_written_;
  /// When the bytes of a long command or answer last moved. It may take longer than the timeout.
  instant moved_at_;
  bool connected_ = false;
  bool closed_ = false;
};

} // namespace troupe::remote
