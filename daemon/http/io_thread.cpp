#include "daemon/http/io_thread.hpp"

#include "daemon/http/opening.hpp"

#include <boost/asio/post.hpp>
#include <pthread.h>

#include <algorithm>
#include <utility>
#include <vector>

namespace troupe {
namespace {

thread_local io_thread* this_io_thread = nullptr;

} // namespace

io_thread& io_thread::current() noexcept {
  return *this_io_thread;
}

io_thread::io_thread(const http_settings& config, protocols spoken, handler_choice choose,
                     std::function<void()> on_close)
    : config_{config}, spoken_{std::move(spoken)}, proxy_protocol_peers_{config.proxy_protocol},
      choose_{std::move(choose)}, on_close_{std::move(on_close)} {}

void io_thread::start() {
  thread_ = std::thread{[this] {
    pthread_setname_np(pthread_self(), "troupe-io");
    this_io_thread = this;
    inbox_->loop().run();
    inbox_->close();
  }};
}

void io_thread::serve(accepted_client client) {
  boost::asio::post(executor(), [this, client = std::move(client)]() mutable {
    const auto opened = open_connection(*this, std::move(client));
    connections_.insert(opened);
    counts_.active_connections.add();
    opened->start();
  });
}

void io_thread::end_keep_alive() {
  ends_keep_alive_ = is_replaced_ = true;
  for_each_connection(&client_connection::send_elsewhere);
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
  with_shared_wake_ups([&] { handler_of(*call).handle(call); });
}

void io_thread::with_shared_wake_ups(const std::function<void()>& send) {
  const bool is_first = wake_ups_.is_empty();
  wake_ups_.gather(send);
  if (is_first && !wake_ups_.is_empty())
    boost::asio::post(executor(), [this] { wake_ups_.give(); });
}

void io_thread::answer_refusal(http_exchange& call, refusal reason) {
  counts_.refused[static_cast<std::size_t>(reason)].add();
  if (reason == refusal::shutting_down)
    call.respond_status(503, {"Retry-After: 5", "Connection: close"});
  else if (reason == refusal::pool_unavailable)
    call.respond_status(500);
  else
    call.respond_status(529, {"Retry-After: 3"});
}

void io_thread::record_outcome(http_exchange& call, const request_outcome& outcome) {
  counts_.count_response(outcome.status, outcome.took);
  handler_of(call).finished(call.request, outcome);
}

void io_thread::record_abort(const std::shared_ptr<http_exchange>& call, request_outcome outcome) {
  constexpr int client_closed_request = 499;
  const bool is_unanswered = outcome.status == 0;
  call->client_gone = true;
  counts_.client_aborts.add();
  if (is_unanswered)
    outcome.status = client_closed_request;
  record_outcome(*call, outcome);
  if (call->on_client_gone)
    std::exchange(call->on_client_gone, nullptr)();
  else if (is_unanswered)
    handler_of(*call).abandon(call);
}

void io_thread::replace(const std::shared_ptr<client_connection>& former,
                        const std::shared_ptr<client_connection>& next) {
  connections_.insert(next);
  connections_.erase(former);
  next->start();
  catch_up(*next);
}

void io_thread::catch_up(client_connection& added) const {
  if (is_replaced_)
    added.send_elsewhere();
  if (draining_)
    added.close_if_idle();
}

void io_thread::forget(const std::shared_ptr<client_connection>& closed) {
  counts_.active_connections.subtract();
  on_close_();
  detach(closed);
}

void io_thread::detach(const std::shared_ptr<client_connection>& one) {
  connections_.erase(one);
  if (connections_.empty())
    last_call_.cancel();
}

void io_thread::for_each_connection(void (client_connection::*action)()) {
  // A copy, because a connection that closes leaves the set.
  for (const auto& each : std::vector(connections_.begin(), connections_.end()))
    std::invoke(action, *each);
}

} // namespace troupe
