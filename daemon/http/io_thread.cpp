#include "daemon/http/io_thread.hpp"

#include <boost/asio/post.hpp>
#include <pthread.h>

#include <algorithm>
#include <utility>
#include <vector>

namespace troupe {

io_thread::io_thread(const http_settings& config, protocol speak, handler_choice choose,
                     std::function<void()> on_close)
    : config_{config}, speak_{speak}, choose_{std::move(choose)}, on_close_{std::move(on_close)} {}

void io_thread::start() {
  thread_ = std::thread{[this] {
    pthread_setname_np(pthread_self(), "troupe-io");
    inbox_->loop().run();
    inbox_->close();
  }};
}

void io_thread::serve(accepted_client client) {
  boost::asio::post(executor(), [this, client = std::move(client)]() mutable {
    const auto opened = speak_(*this, std::move(client));
    connections_.insert(opened);
    counts_.active_connections.add();
    opened->start();
  });
}

void io_thread::drain() {
  boost::asio::post(executor(), [this] {
    ends_keep_alive_ = draining_ = true;
    for_each_connection(&client_connection::close_if_idle);
  });
}

void io_thread::finish(io_clock::time_point deadline) {
  boost::asio::post(executor(), [this, deadline] {
    keep_running_.reset();
    if (connections_.empty())
      return;
    last_call_.expires_at(deadline);
    last_call_.async_wait(
        [this](boost::system::error_code) { for_each_connection(&client_connection::close); });
  });
}

void io_thread::join() {
  thread_.join();
}

bool io_thread::may_get_requests() const {
  return std::ranges::any_of(connections_, &client_connection::may_bring_request);
}

void io_thread::hand_over(const std::shared_ptr<http_exchange>& call) {
  const bool is_first = wake_ups_.is_empty();
  wake_ups_.gather([&] { handler_of(*call).handle(call); });
  if (is_first && !wake_ups_.is_empty())
    boost::asio::post(executor(), [this] { wake_ups_.give(); });
}

void io_thread::forget(const std::shared_ptr<client_connection>& closed) {
  connections_.erase(closed);
  counts_.active_connections.subtract();
  on_close_();
  if (connections_.empty())
    last_call_.cancel();
}

void io_thread::for_each_connection(void (client_connection::*action)()) {
  // A copy, because a connection that closes leaves the set.
  for (const auto& each : std::vector(connections_.begin(), connections_.end()))
    std::invoke(action, *each);
}

} // namespace troupe
