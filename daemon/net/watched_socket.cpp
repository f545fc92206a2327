#include "daemon/net/watched_socket.hpp"

#include <boost/asio/post.hpp>

#include <algorithm>
#include <array>
#include <span>
#include <utility>

namespace troupe {
namespace {

/// How many sockets are served before the loop's other work has its turn.
constexpr int sockets_at_once = 128;

constexpr std::uint32_t bits_of(socket_event event) {
  return static_cast<std::uint32_t>(event);
}

} // namespace

socket_set::socket_set(const io_executor& home) : epoll_{home, epoll_create1(EPOLL_CLOEXEC)} {}

void socket_set::watch() {
  if (waits_ == 0 || std::exchange(is_watching_, true))
    return;
  epoll_.async_wait(io_socket::wait_read, [this](boost::system::error_code /*cancelled*/) {
    wake_ready();
    is_watching_ = false;
    watch();
  });
}

void socket_set::wake_ready() {
  std::array<epoll_event, sockets_at_once> events; // NOLINT(*-member-init): the kernel fills it
  const int count = epoll_wait(epoll_.native_handle(), events.data(), sockets_at_once, 0);
  for (const auto& each : std::span{events}.first(std::max(count, 0)))
    if (auto* socket = by_descriptor_[each.data.fd])
      socket->wake(each.events);
}

watched_socket::watched_socket(socket_set& set, descriptor socket)
    : set_{set}, home_{set.epoll_.get_executor()}, socket_{std::move(socket)} {
  auto& all = set_.by_descriptor_;
  all.resize(std::max<std::size_t>(all.size(), get() + 1));
  all[get()] = this;
}

void watched_socket::add(wait added) {
  if (!is_open() || !listen_for(events_ | bits_of(added.event)))
    return abort(std::move(added));
  waits_.push_back(std::move(added));
  ++set_.waits_;
  set_.watch();
}

void watched_socket::abort(wait ended) {
  boost::asio::post(
      home_, [then = std::move(ended.then)] { then->call(boost::asio::error::operation_aborted); });
}

/// Ends one wait, whose handler may destroy the socket. What is still ready is reported again.
void watched_socket::wake(std::uint32_t ready) {
  const auto found = std::ranges::find_if(waits_, [ready](const wait& each) {
    return (ready & (bits_of(each.event) | EPOLLERR | EPOLLHUP)) != 0;
  });
  if (found == waits_.end()) {
    std::uint32_t wanted = 0;
    for (const auto& each : waits_)
      wanted |= bits_of(each.event);
    listen_for(wanted);
    return;
  }
  const auto then = std::move(found->then);
  waits_.erase(found);
  --set_.waits_;
  then->call({});
}

bool watched_socket::listen_for(std::uint32_t events) {
  if (events == events_)
    return true;
  // A failure cannot be masked, so a socket that nobody waits for leaves the set.
  const int change = events == 0 ? EPOLL_CTL_DEL : events_ == 0 ? EPOLL_CTL_ADD : EPOLL_CTL_MOD;
  epoll_event wanted{.events = events, .data = {.fd = get()}};
  if (epoll_ctl(set_.epoll_.native_handle(), change, get(), &wanted) != 0)
    return false;
  events_ = events;
  return true;
}

void watched_socket::cancel() {
  if (waits_.empty())
    return;
  set_.waits_ -= waits_.size();
  for (auto& each : std::exchange(waits_, {}))
    abort(std::move(each));
  if (set_.waits_ == 0)
    set_.epoll_.cancel();
}

void watched_socket::close() {
  if (!is_open())
    return;
  cancel();
  // Closing alone would leave it in the set while a child that is starting has a copy.
  listen_for(0);
  set_.by_descriptor_[get()] = nullptr;
  socket_ = {};
}

} // namespace troupe
