/// Says when a client's socket is ready. Asio's own wait tells the kernel of the socket anew each
/// time, which is a system call for each request. So a thread's sockets stay in an epoll set of
/// their own, and Asio waits for that.
/// Thread: the loop's.
/// Lifetime: the set outlives its open sockets. A wait keeps the loop running.
#pragma once

#include "actors/core/descriptor.hpp"

#include <boost/asio/io_context.hpp>
#include <boost/asio/posix/basic_stream_descriptor.hpp>
#include <sys/epoll.h>

#include <cstdint>
#include <memory>
#include <vector>

namespace troupe {

// Naming the executor's type spares every operation the cost of a polymorphic one.
using io_executor = boost::asio::io_context::executor_type;
using io_socket = boost::asio::posix::basic_stream_descriptor<io_executor>;

/// A failure of the socket ends every wait.
enum class socket_event : std::uint8_t { input = EPOLLIN, room = EPOLLOUT, failure = EPOLLERR };

class watched_socket;

class socket_set {
public:
  /// Throws if the kernel refuses.
  explicit socket_set(const io_executor& home);

private:
  friend watched_socket;

  void watch();
  void wake_ready();

  io_socket epoll_;
  /// An event names a descriptor, since an earlier one's handler may have destroyed its socket.
  std::vector<watched_socket*> by_descriptor_;
  std::size_t waits_ = 0;
  bool is_watching_ = false;
};

class watched_socket {
public:
  using executor_type = io_executor;
  using error_code = boost::system::error_code;

  watched_socket(socket_set& set, descriptor socket);
  watched_socket(const watched_socket&) = delete;
  watched_socket& operator=(const watched_socket&) = delete;
  ~watched_socket() { close(); }

  [[nodiscard]] executor_type get_executor() const noexcept { return home_; }
  [[nodiscard]] int get() const noexcept { return socket_.get(); }
  [[nodiscard]] bool is_open() const noexcept { return static_cast<bool>(socket_); }

  /// `then` is called once, with an `error_code`, and never within this call.
  template <class Handler>
  void async_wait(socket_event event, Handler then) {
    add({event, std::make_unique<handler_of<Handler>>(std::move(then))});
  }

  /// Ends the waits, with an error.
  void cancel();
  void close();

private:
  friend socket_set;

  /// `std::function` cannot hold Asio's handlers, which only move.
  struct handler {
    virtual ~handler() = default;
    virtual void call(error_code error) = 0;
  };

  template <class Handler>
  struct handler_of final : handler {
    explicit handler_of(Handler&& given) : held{std::move(given)} {}
    void call(error_code error) override { held(error); }
    Handler held;
  };

  struct wait {
    socket_event event;
    std::unique_ptr<handler> then;
  };

  void add(wait added);
  void abort(wait ended);
  void wake(std::uint32_t ready);
  bool listen_for(std::uint32_t events);

  socket_set& set_;
  io_executor home_;
  descriptor socket_;
  std::vector<wait> waits_;
  /// What the kernel reports. An event stays here after its wait, since another mostly follows.
  std::uint32_t events_ = 0;
};

} // namespace troupe
