#include "daemon/http/socket_connection.hpp"

#include <sys/socket.h>

namespace troupe {

void socket_connection::expire_at(io_clock::time_point deadline) {
  deadline_ = deadline;
  if (deadline_ < fires_at_ && !has_ended_)
    arm_timer();
}

void socket_connection::arm_timer() {
  fires_at_ = deadline_;
  timer_.expires_at(fires_at_);
  timer_.async_wait([self = shared_from_this()](boost::system::error_code error) {
    if (error || self->has_ended_)
      return;
    self->fires_at_ = never;
    if (self->deadline_ <= io_clock::now())
      self->on_deadline();
    else if (self->deadline_ != never)
      self->arm_timer();
  });
}

void socket_connection::end_output() {
  link_->wire.end_tls();
  shutdown(link_->wire.socket(), SHUT_WR);
}

void socket_connection::become(const protocol& next) {
  const auto self = shared_from_this();
  has_ended_ = true;
  timer_.cancel();
  link_->socket.cancel();
  home_.replace(self, next(home_, std::move(link_)));
}

void socket_connection::close() {
  if (std::exchange(has_ended_, true))
    return;
  link_->client.until_first_request.reset();
  timer_.cancel();
  link_->socket.close();
  home_.forget(shared_from_this());
}

} // namespace troupe
