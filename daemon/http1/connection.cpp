// A connection's life: its start, its deadline and its end.

#include "daemon/http1/connection.hpp"
#include "daemon/http1/http1.hpp"

#include <utility>

namespace troupe {

std::shared_ptr<client_connection> speak_http1(io_thread& home, std::unique_ptr<client_link> link) {
  return std::make_shared<connection>(home, std::move(link));
}

connection::connection(io_thread& home, std::unique_ptr<client_link> link)
    : socket_connection{home, std::move(link)}, reader_{home.config(),
                                                        [this]() -> const http_settings& {
                                                          return limits();
                                                        }},
      outbox_{link_->wire}, backlog_{std::exchange(link_->unread, {})} {}

void connection::start() {
  as_writer_ = std::static_pointer_cast<connection>(shared_from_this());
  expire_after(home_.config().header_timeout);
  read_backlog();
  watch_input();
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
  end_output();
  backlog_.clear();
  backlog_used_ = 0;
  expire_after(linger_time);
  watch_input();
}

request_outcome connection::take_outcome(int status) {
  return {status, std::exchange(body_bytes_, 0), io_clock::now() - began_at_};
}

void connection::close() {
  if (state_ == state::closed)
    return;
  const bool unanswered = state_ == state::handling;
  const bool unfinished = answering();
  state_ = state::closed;

  if (unfinished)
    home_.record_abort(exchange_, take_outcome(unanswered ? 0 : framing_.status));
  else
    link_->wire.end_tls();
  // Whoever waits for an upgrade learns that there is none.
  if (exchange_)
    std::exchange(exchange_, nullptr)->successor = nullptr;
  compressing_.reset();
  outbox_.clear();
  socket_connection::close();
}

} // namespace troupe
