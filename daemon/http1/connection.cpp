// A connection's life: its waits, its deadline and its end.

#include "daemon/http1/connection.hpp"
#include "daemon/http1/http1.hpp"

#include <sys/socket.h>

#include <utility>

namespace troupe {

namespace {

constexpr std::chrono::seconds linger_time{5};
constexpr int client_closed_request = 499;

} // namespace

std::shared_ptr<client_connection> speak_http1(io_thread& home, accepted_client client) {
  return std::make_shared<connection>(home, std::move(client));
}

connection::connection(io_thread& home, accepted_client client)
    : home_{home}, client_{std::move(client)}, socket_{home.executor()}, reader_{home.config()},
      transport_{client_.socket.get()}, outbox_{transport_}, timer_{home.executor()} {}

void connection::start() {
  boost::system::error_code error;
  std::ignore = socket_.assign(client_.socket.get(), error);
  if (error)
    return close();
  std::ignore = client_.socket.release();
  if (client_.tls && !transport_.accept_tls(client_.tls))
    return close();
  expire_after(home_.config().header_timeout);
  watch_input();
}

void connection::wait(io_socket::wait_type event, bool& waiting, void (connection::*then)()) {
  if (std::exchange(waiting, true))
    return;
  socket_.async_wait(event,
                     [self = shared_from_this(), &waiting, then](boost::system::error_code error) {
                       waiting = false;
                       if (error)
                         self->close();
                       else if (self->state_ != state::closed)
                         std::invoke(then, *self);
                     });
}

void connection::expire_after(io_clock::duration patience) {
  deadline_ = patience == io_clock::duration::zero() ? never : io_clock::now() + patience;
  if (deadline_ < fires_at_)
    arm_timer();
}

void connection::arm_timer() {
  fires_at_ = deadline_;
  timer_.expires_at(fires_at_);
  timer_.async_wait([self = shared_from_this()](boost::system::error_code error) {
    if (error || self->state_ == state::closed)
      return;
    self->fires_at_ = never;
    if (self->deadline_ <= io_clock::now())
      self->on_deadline();
    else if (self->deadline_ != never)
      self->arm_timer();
  });
}

void connection::on_deadline() {
  if (state_ == state::reading_body)
    reject(408);
  else
    close();
}

void connection::close_if_idle() {
  // A request may have arrived that the loop has not yet told us of.
  if (state_ == state::idle)
    receive();
  if (state_ == state::idle)
    close();
}

void connection::linger() {
  state_ = state::lingering;
  transport_.end_tls();
  shutdown(socket_.native_handle(), SHUT_WR);
  backlog_.clear();
  backlog_used_ = 0;
  expire_after(linger_time);
  watch_input();
}

void connection::record_outcome(int status) {
  const auto took = io_clock::now() - began_at_;
  home_.counts().count_response(status, took);
  home_.handler_of(*exchange_)
      .finished(exchange_->request, {status, std::exchange(body_bytes_, 0), took});
}

void connection::close() {
  if (state_ == state::closed)
    return;
  const bool unanswered = state_ == state::handling;
  const bool unfinished = answering();
  state_ = state::closed;

  if (unfinished) {
    exchange_->client_gone = true;
    home_.counts().client_aborts.add();
    record_outcome(unanswered ? client_closed_request : framing_.status);
  }
  if (unanswered && !rejected_)
    home_.handler_of(*exchange_).abandon(exchange_);

  exchange_.reset();
  client_.until_first_request.reset();
  if (!unfinished)
    transport_.end_tls();
  compressing_.reset();
  outbox_.clear();
  timer_.cancel();
  boost::system::error_code ignored;
  std::ignore = socket_.close(ignored);
  home_.forget(shared_from_this());
}

} // namespace troupe
