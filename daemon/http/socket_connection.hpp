/// What every protocol's connection has: the client's socket, waits on it, and one deadline.
/// Thread: its I/O thread.
/// Lifetime: held by that thread until it ends, and by the waits that it has begun.
#pragma once

#include "daemon/http/io_thread.hpp"

#include <functional>
#include <memory>
#include <utility>

namespace troupe {

class socket_connection : public client_connection,
                          public std::enable_shared_from_this<socket_connection> {
public:
  socket_connection(const socket_connection&) = delete;
  socket_connection& operator=(const socket_connection&) = delete;
  virtual ~socket_connection() = default;

  void close() override;

protected:
  socket_connection(io_thread& home, std::unique_ptr<client_link> link)
      : home_{home}, link_{std::move(link)}, timer_{home.executor()} {}

  /// Once it has closed, or given its link to another.
  [[nodiscard]] bool has_ended() const noexcept { return has_ended_; }

  /// Does nothing while `waiting`.
  template <class Self>
  void wait(socket_event event, bool& waiting, void (Self::*then)()) {
    if (has_ended_ || std::exchange(waiting, true))
      return;
    link_->socket.async_wait(
        event, [self = shared_from_this(), &waiting, then](boost::system::error_code error) {
          waiting = false;
          if (error)
            self->close();
          else if (!self->has_ended_)
            std::invoke(then, static_cast<Self&>(*self));
        });
  }

  void expire_after(io_clock::duration patience) { expire_at(io_clock::now() + patience); }
  void expire_at(io_clock::time_point deadline);
  [[nodiscard]] io_clock::time_point deadline() const noexcept { return deadline_; }
  virtual void on_deadline() { close(); }

  /// Tells the client that nothing more will come. Its input can still be read, and dropped.
  void end_output();

  /// Ends it, and gives the client to `next`.
  void become(const protocol& next);

  /// Closing on unread input would reset the connection, and could cost the client an answer.
  static constexpr std::chrono::seconds linger_time{5};

  io_thread& home_;
  std::unique_ptr<client_link> link_;

private:
  void arm_timer();

  /// The timer may fire before the deadline, and is then set again. So moving the deadline
  /// later, as every request does, is only a store.
  io_timer timer_;
  io_clock::time_point deadline_ = never;
  io_clock::time_point fires_at_ = never;
  bool has_ended_ = false;
};

} // namespace troupe
