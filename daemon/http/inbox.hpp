/// The way back from a PHP thread to a connection. Replies that arrive while the I/O thread is
/// busy share one wake-up.
/// Thread: `post` and the exchanges on any thread; replies are delivered on the loop's.
/// Lifetime: every exchange shares it, and it owns the loop, so a late reply is safely dropped.
#pragma once

#include "daemon/http/handler.hpp"

#include <boost/asio/io_context.hpp>

#include <cstdint>
#include <memory>
#include <mutex>
#include <variant>
#include <vector>

namespace troupe {

/// What writes the answer to an exchange: in HTTP/1.1 the connection, and in HTTP/2 a stream.
class exchange_writer {
public:
  virtual void take(exchange_event&& message) = 0;

protected:
  ~exchange_writer() = default;
};

class inbox : public std::enable_shared_from_this<inbox> {
public:
  [[nodiscard]] boost::asio::io_context& loop() noexcept { return loop_; }

  /// An exchange whose answer comes through this inbox.
  [[nodiscard]] std::shared_ptr<http_exchange> open_exchange(std::weak_ptr<exchange_writer> client);

  void post(const std::weak_ptr<exchange_writer>& client, exchange_event&& message);

  /// In order with the events.
  void post(std::function<void()> action);

  /// Once the loop has ended: drops what is waiting, and whatever comes later.
  void close();

private:
  struct addressed_event {
    std::weak_ptr<exchange_writer> client;
    exchange_event message;
  };
  using item = std::variant<addressed_event, std::function<void()>>;

  void add(auto&& posted);
  void deliver();

  // Other threads only post to the loop, so its sockets need no locks.
  boost::asio::io_context loop_{BOOST_ASIO_CONCURRENCY_HINT_UNSAFE_IO};
  std::vector<item> delivering_;
  std::uint64_t exchanges_ = 0;

  std::mutex mutex_;
  std::vector<item> waiting_;
  bool closed_ = false;
};

} // namespace troupe
