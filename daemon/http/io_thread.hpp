/// One thread with its loop, its connections, and what they share.
/// Thread: `start`, `serve`, `drain`, `finish` and `join` on any; the rest on its own.
/// Lifetime: once started, it is finished and joined before it is destroyed.
#pragma once

#include "actors/core/loop.hpp"
#include "config/network.hpp"
#include "config/settings.hpp"
#include "daemon/http/handler.hpp"
#include "daemon/http/http_counters.hpp"
#include "daemon/http/inbox.hpp"
#include "daemon/http/protocol.hpp"
#include "daemon/net/client.hpp"

#include <boost/asio/executor_work_guard.hpp>

#include <array>
#include <chrono>
#include <functional>
#include <memory>
#include <span>
#include <string>
#include <thread>
#include <unordered_set>

namespace troupe {

class io_thread {
public:
  /// `on_close` is called once for each client, when its connection has closed.
  io_thread(const http_settings& config, protocols spoken, handler_choice choose,
            std::function<void()> on_close);

  void start();
  void serve(accepted_client client);
  void drain();
  /// Ends the thread when its last connection has closed, which `deadline` forces.
  void finish(io_clock::time_point deadline);
  void join();

  [[nodiscard]] io_executor executor() const noexcept { return inbox_->loop().get_executor(); }
  [[nodiscard]] const http_settings& config() const noexcept { return config_; }
  [[nodiscard]] const protocols& spoken() const noexcept { return spoken_; }
  [[nodiscard]] const network_set& proxy_protocol_peers() const noexcept {
    return proxy_protocol_peers_;
  }
  [[nodiscard]] socket_set& sockets() noexcept { return sockets_; }
  [[nodiscard]] inbox& replies() const noexcept { return *inbox_; }
  [[nodiscard]] http_counters& counts() noexcept { return counts_; }
  /// Whether each answer is its connection's last.
  [[nodiscard]] bool ends_keep_alive() const noexcept { return ends_keep_alive_; }
  void end_keep_alive();
  [[nodiscard]] bool may_get_requests() const;

  /// Whether idle connections are closed.
  [[nodiscard]] bool draining() const noexcept { return draining_; }

  /// Lent for the length of one handler, so that an idle connection holds no buffer.
  [[nodiscard]] std::span<char> read_buffer() noexcept { return read_buffer_; }
  [[nodiscard]] std::string& head_buffer() noexcept { return head_buffer_; }

  /// It is chosen at the first call, when the request's head is read or rejected.
  [[nodiscard]] http_handler& handler_of(http_exchange& call) const {
    return *(call.handler ? call.handler : call.handler = &choose_(call.request));
  }

  /// To the handler. The requests that are ready together share their workers' wake-ups.
  void hand_over(const std::shared_ptr<http_exchange>& call);

  /// The threads that `send` wakes share that with all else that is ready.
  void with_shared_wake_ups(const std::function<void()>& send);

  /// For what is no connection, and yet must hear of a reload and a stop.
  void attach(const std::shared_ptr<client_connection>& one) {
    connections_.insert(one);
    catch_up(*one);
  }
  void detach(const std::shared_ptr<client_connection>& one);

  /// Has the exchange answered with the status for `reason`, which is not `withdrawn`.
  void answer_refusal(http_exchange& call, refusal reason);

  /// Once for each request that was counted, however it has ended.
  void record_outcome(http_exchange& call, const request_outcome& outcome);

  /// In place of that, if the client has left first. The status is 0 if the answer had not begun.
  void record_abort(const std::shared_ptr<http_exchange>& call, request_outcome outcome);

  void forget(const std::shared_ptr<client_connection>& closed);

  /// The same client, in another protocol. It starts `next`.
  void replace(const std::shared_ptr<client_connection>& former,
               const std::shared_ptr<client_connection>& next);

  /// The one whose thread is calling.
  [[nodiscard]] static io_thread& current() noexcept;

private:
  static constexpr std::size_t read_buffer_bytes = std::size_t{64} * 1024;

  void catch_up(client_connection& added) const;
  void for_each_connection(void (client_connection::*action)());

  const http_settings& config_;
  protocols spoken_;
  network_set proxy_protocol_peers_;
  handler_choice choose_;
  std::function<void()> on_close_;
  std::shared_ptr<inbox> inbox_ = std::make_shared<inbox>();
  boost::asio::executor_work_guard<io_executor> keep_running_{executor()};
  socket_set sockets_{executor()};
  io_timer last_call_{executor()};
  std::unordered_set<std::shared_ptr<client_connection>> connections_;
  loop::wake_ups wake_ups_;
  bool ends_keep_alive_ = false;
  bool is_replaced_ = false;
  bool draining_ = false;
  http_counters counts_;
  std::string head_buffer_;
  std::array<char, read_buffer_bytes> read_buffer_{};
  std::thread thread_;
};

} // namespace troupe
