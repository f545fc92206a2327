/// One thread with its loop, its connections, and what they share.
/// Thread: `start`, `adopt`, `drain`, `finish` and `join` on any; the rest on its own.
/// Lifetime: once started, it is finished and joined before it is destroyed.
#pragma once

#include "actors/loop.hpp"
#include "config/settings.hpp"
#include "daemon/http/descriptor.hpp"
#include "daemon/http/handler.hpp"
#include "daemon/http/inbox.hpp"
#include "daemon/http/tally.hpp"
#include "daemon/http/tls_context.hpp"

#include <boost/asio/executor_work_guard.hpp>
#include <boost/asio/posix/basic_stream_descriptor.hpp>
#include <boost/asio/steady_timer.hpp>

#include <array>
#include <chrono>
#include <functional>
#include <memory>
#include <span>
#include <string>
#include <thread>
#include <unordered_set>

namespace troupe {

// Naming the executor's type spares every operation the cost of a polymorphic one.
using io_executor = boost::asio::io_context::executor_type;
using io_socket = boost::asio::posix::basic_stream_descriptor<io_executor>;
using io_clock = std::chrono::steady_clock;
using io_timer =
    boost::asio::basic_waitable_timer<io_clock, boost::asio::wait_traits<io_clock>, io_executor>;

struct accepted_client {
  descriptor socket;
  std::string local_address;
  std::string remote_address;
  std::uint16_t remote_port = 0;
  /// Null for plain HTTP.
  tls_context tls{};
  /// Held until its first request has reached the handler, or it has gone.
  std::shared_ptr<void> newcomer{};
};

class io_thread {
public:
  /// `on_close` is called once for each adopted client, when its connection has closed.
  io_thread(const http_settings& config, http_handler& handler, std::function<void()> on_close);

  void start();
  void adopt(accepted_client client);
  void drain();
  /// Ends the thread when its last connection has closed, which `deadline` forces.
  void finish(io_clock::time_point deadline);
  void join();

  [[nodiscard]] io_executor executor() const noexcept { return inbox_->loop().get_executor(); }
  [[nodiscard]] const http_settings& config() const noexcept { return config_; }
  [[nodiscard]] http_handler& handler() const noexcept { return handler_; }
  [[nodiscard]] inbox& replies() const noexcept { return *inbox_; }
  [[nodiscard]] tally& counts() noexcept { return counts_; }
  [[nodiscard]] bool draining() const noexcept { return draining_; }

  /// Lent for the length of one handler, so that an idle connection holds no buffer.
  [[nodiscard]] std::span<char> read_buffer() noexcept { return read_buffer_; }
  [[nodiscard]] std::string& head_buffer() noexcept { return head_buffer_; }

  /// To the handler. The requests that are ready together share their workers' wake-ups.
  void hand_over(const std::shared_ptr<http_exchange>& call);

  void forget(const std::shared_ptr<connection>& closed);

private:
  static constexpr std::size_t read_buffer_bytes = std::size_t{64} * 1024;

  void for_each_connection(void (connection::*action)());

  const http_settings& config_;
  http_handler& handler_;
  std::function<void()> on_close_;
  std::shared_ptr<inbox> inbox_ = std::make_shared<inbox>();
  boost::asio::executor_work_guard<io_executor> keep_running_{executor()};
  io_timer last_call_{executor()};
  std::unordered_set<std::shared_ptr<connection>> connections_;
  loop::wake_ups wake_ups_;
  bool draining_ = false;
  tally counts_;
  std::string head_buffer_;
  std::array<char, read_buffer_bytes> read_buffer_{};
  std::thread thread_;
};

} // namespace troupe
