// From the client's bytes to the handler.

#include "daemon/http1/connection.hpp"

#include "daemon/http/intake.hpp"

#include <utility>

namespace troupe {

void connection::watch_input() {
  if (state_ == state::closed)
    return;
  // Reading on during an answer is how we learn that the client has left. One that pipelines
  // without end is left to fill its own buffers.
  if (input_ended_ || (answering() && backlog_.size() >= home_.read_buffer().size()))
    wait(socket_event::failure, awaits_reset_, &connection::close);
  else
    wait(socket_event::input, awaits_input_, &connection::receive);
}

void connection::receive() {
  const auto buffer = home_.read_buffer();
  const auto [what, count] = link_->wire.read(buffer);
  if (what == transport::status::failed)
    return close();
  if (what == transport::status::needs_room)
    return wait(socket_event::room, awaits_room_to_read_, &connection::receive);

  if (what == transport::status::ended) {
    on_end_of_input();
  } else if (count > 0 && state_ != state::lingering) {
    std::string_view input{buffer.data(), count};
    const bool in_place = reading() && backlog_.empty();
    if (in_place)
      read_request(input);
    backlog_.append(input);
    if (!in_place && reading())
      read_backlog();
  }
  watch_input();
}

/// A client that has left, and one that has only shut its sending side, look alike until we write:
/// the first then resets the connection. Every answer starts with the same byte, so that is sent
/// ahead to find out.
void connection::on_end_of_input() {
  input_ended_ = true;
  if (!answering())
    return close();
  if (state_ == state::handling && !std::exchange(probed_, true))
    send("H");
}

void connection::read_backlog() {
  auto input = std::string_view{backlog_}.substr(backlog_used_);
  read_request(input);
  backlog_used_ = backlog_.size() - input.size();

  // Moving the rest down after each of many pipelined requests would take quadratic time.
  if (input.empty()) {
    std::string{}.swap(backlog_);
    backlog_used_ = 0;
  } else if (reading()) {
    backlog_.erase(0, std::exchange(backlog_used_, 0));
  }
}

void connection::read_request(std::string_view& input) {
  const auto was = state_;
  if (was == state::idle) {
    // Some clients end a body with a line break that its length does not count.
    input.remove_prefix(std::min(input.find_first_not_of("\r\n"), input.size()));
    if (input.empty())
      return;
    begin_request();
  }

  switch (reader_.read(input)) {
  case request_reader::progress::in_head:
    // One deadline for the whole head, or a byte now and then would hold the connection for ever.
    if (was == state::idle)
      expire_after(home_.config().header_timeout);
    return;
  case request_reader::progress::in_body:
    if (was != state::reading_body && !home_.handler_of(*exchange_).admit(*exchange_))
      return leave_unread();
    state_ = state::reading_body;
    expire_after(limits().body_timeout);
    if (was != state::reading_body && reader_.expects_continue())
      send("HTTP/1.1 100 Continue\r\n\r\n");
    return;
  case request_reader::progress::complete:
    return hand_over(was == state::reading_body || home_.handler_of(*exchange_).admit(*exchange_));
  case request_reader::progress::rejected:
    return reject(reader_.rejection());
  }
}

void connection::begin_request() {
  state_ = state::reading_head;
  began_at_ = io_clock::now();
  exchange_ = home_.replies().open_exchange(as_writer_);
  intake::begin(exchange_->request, *link_);
  reader_.begin(exchange_->request);
}

void connection::hand_over(bool is_admitted) {
  await_answer(reader_.keep_alive());
  if (is_admitted)
    home_.hand_over(exchange_);
  link_->client.until_first_request.reset();
}

void connection::reject(int status) {
  leave_unread();
  exchange_->respond_status(status);
}

/// The rest of this request is never parsed, so its answer is the connection's last.
void connection::leave_unread() {
  rejected_ = true;
  await_answer(false);
}

void connection::await_answer(bool keep_alive) {
  state_ = state::handling;
  keep_alive_ = keep_alive;
  expire_at(never);
  home_.counts().count_request(exchange_->request.method, exchange_->request.body.size());
  if (!outbox_.empty())
    expire_after(limits().write_timeout);
}

} // namespace troupe
