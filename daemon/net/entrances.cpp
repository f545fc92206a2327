#include "daemon/net/entrances.hpp"

#include <boost/asio/ip/tcp.hpp>
#include <boost/asio/local/stream_protocol.hpp>
#include <boost/asio/post.hpp>

#include <cerrno>
#include <utility>

namespace troupe {

namespace {

namespace ip = boost::asio::ip;

constexpr std::chrono::milliseconds retry_delay{100};
constexpr int accepts_at_once = 64;

ip::tcp::endpoint local_endpoint(int socket) {
  ip::tcp::endpoint local;
  auto size = static_cast<socklen_t>(local.capacity());
  getsockname(socket, local.data(), &size);
  return local;
}

/// An IPv4 client of an IPv6 socket keeps its usual spelling.
std::string spell(const ip::address& address) {
  if (address.is_v6() && address.to_v6().is_v4_mapped())
    return ip::make_address_v4(ip::v4_mapped, address.to_v6()).to_string();
  return address.to_string();
}

/// As a setting would give it. An abstract socket's name starts with `@`.
std::string address_of(int socket) {
  if (const auto bound = local_endpoint(socket); bound.data()->sa_family != AF_UNIX) {
    const auto name = bound.address().to_string();
    return (bound.address().is_v6() ? '[' + name + ']' : name) + ':' + std::to_string(bound.port());
  }
  boost::asio::local::stream_protocol::endpoint bound;
  auto size = static_cast<socklen_t>(bound.capacity());
  getsockname(socket, bound.data(), &size);
  bound.resize(size);
  auto path = bound.path();
  if (path.starts_with('\0'))
    path.front() = '@';
  return "unix:" + path;
}

accepted_client describe(descriptor client, const ip::tcp::endpoint& remote) {
  // The client of a Unix socket is on this machine, and scripts expect an IP address.
  if (remote.data()->sa_family == AF_UNIX)
    return {std::move(client), "127.0.0.1", "127.0.0.1"};
  auto local = spell(local_endpoint(client.get()).address());
  return {std::move(client), std::move(local), spell(remote.address()), remote.port()};
}

} // namespace

entrances::entrances(const io_executor& home, std::size_t max_clients,
                     std::function<void(accepted_client)> on_client)
    : home_{home}, max_clients_{max_clients}, on_client_{std::move(on_client)}, retry_{home} {}

std::string entrances::add(descriptor listening, SSL_CTX* tls) {
  // Accepted sockets inherit it. A Unix socket has no such option, and needs none.
  const int on = 1;
  setsockopt(listening.get(), IPPROTO_TCP, TCP_NODELAY, &on, sizeof on);
  entrances_.push_back({io_socket{home_, listening.release()}, tls});
  auto& added = entrances_.back().socket;
  added.native_non_blocking(true);
  return address_of(added.native_handle());
}

void entrances::accept() {
  for (auto& each : entrances_)
    accept_from(each);
}

void entrances::accept_from(entrance& one) {
  if (!one.socket.is_open())
    return;

  for (int count = 0; count < accepts_at_once; ++count) {
    if (clients_ >= max_clients_)
      return stall(one);

    ip::tcp::endpoint remote;
    auto size = static_cast<socklen_t>(remote.capacity());
    descriptor client{
        accept4(one.socket.native_handle(), remote.data(), &size, SOCK_NONBLOCK | SOCK_CLOEXEC)};
    if (client) {
      ++clients_;
      auto accepted = describe(std::move(client), remote);
      accepted.tls = one.tls;
      on_client_(std::move(accepted));
    } else if (errno == EAGAIN) {
      break;
    } else if (errno != ECONNABORTED && errno != EINTR) {
      // Out of descriptors or memory. No event says when that is over.
      retry_.expires_after(retry_delay);
      retry_.async_wait([this](boost::system::error_code error) {
        if (!error)
          resume();
      });
      return stall(one);
    }
  }
  one.socket.async_wait(io_socket::wait_read,
                        [this, &one](boost::system::error_code) { accept_from(one); });
}

void entrances::stall(entrance& one) {
  one.is_paused = true;
  if (!stalled_.exchange(true))
    stalls_.add();
}

void entrances::resume() {
  stalled_ = false;
  if (entrances_.empty())
    return;
  // Each has its turn at being first, or a busy one would take every place that comes free.
  entrances_.splice(entrances_.end(), entrances_, entrances_.begin());
  for (auto& each : entrances_)
    if (std::exchange(each.is_paused, false))
      accept_from(each);
}

void entrances::release() {
  if (clients_-- == max_clients_)
    boost::asio::post(home_, [this] { resume(); });
}

void entrances::close() {
  boost::system::error_code ignored;
  for (auto& each : entrances_)
    std::ignore = each.socket.close(ignored);
  retry_.cancel();
}

} // namespace troupe
