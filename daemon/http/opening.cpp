#include "daemon/http/opening.hpp"

#include "daemon/http/socket_connection.hpp"
#include "daemon/syntax/proxy_header.hpp"

#include <spdlog/spdlog.h>
#include <sys/socket.h>

namespace troupe {
namespace {

/// No request of HTTP/1.1 starts this way.
constexpr std::string_view http2_start = "PRI * HTTP/2.0";

class opening final : public socket_connection {
public:
  opening(io_thread& home, accepted_client client)
      : socket_connection{home, std::make_unique<client_link>(home.sockets(), std::move(client))} {}

  void start() override {
    const auto& client = link_->client;
    if (client.tls && !link_->wire.accept_tls(client.tls))
      return close();
    const auto& proxies = home_.proxy_protocol_peers();
    owes_proxy_header_ = !proxies.empty() && proxies.contains_peer(client.remote_address);
    expire_after(home_.config().header_timeout);
    await_input();
  }

  [[nodiscard]] bool may_bring_request() const noexcept override { return true; }

  // A request may have arrived that the loop has not yet told us of.
  void close_if_idle() override {
    if (!has_ended())
      receive();
    if (!has_ended() && link_->unread.empty())
      close();
  }

  void close() override {
    if (!has_ended())
      link_->wire.end_tls();
    socket_connection::close();
  }

private:
  void await_input() { wait(socket_event::input, awaits_input_, &opening::receive); }

  void receive() {
    if (owes_proxy_header_ && !read_proxy_header())
      return;
    const auto buffer = home_.read_buffer();
    const auto [what, count] = link_->wire.read(buffer);
    if (what == transport::status::needs_room)
      return wait(socket_event::room, awaits_room_, &opening::receive);
    if (what == transport::status::needs_input)
      return await_input();
    if (what != transport::status::moved)
      return close();

    const auto& first = link_->unread.append(buffer.data(), count);
    const auto& [http1, http2] = home_.spoken();
    if (!http2 || link_->wire.secure())
      become(link_->wire.protocol() == "h2" ? http2 : http1);
    else if (first.size() < http2_start.size() && http2_start.starts_with(first))
      await_input();
    else
      become(first.starts_with(http2_start) ? http2 : http1);
  }

  /// It only looks at first, since what follows the header may be OpenSSL's to read.
  bool read_proxy_header() {
    const auto buffer = home_.read_buffer().first(proxy_header::most_bytes);
    const auto count = recv(link_->wire.socket(), buffer.data(), buffer.size(), MSG_PEEK);
    if (count < 0 && errno == EAGAIN) {
      await_input();
      return false;
    }
    const auto had = header_.size();
    const auto found =
        parse_proxy_header(header_.append(buffer.data(), std::max<ssize_t>(count, 0)));
    auto& client = link_->client;
    if (found.is == proxy_header::kind::invalid)
      spdlog::warn("{} is in http.proxy_protocol, but sent no valid PROXY header",
                   client.remote_address);
    if (count <= 0 || found.is == proxy_header::kind::invalid) {
      close();
      return false;
    }

    owes_proxy_header_ = found.is == proxy_header::kind::partial;
    recv(link_->wire.socket(), buffer.data(), owes_proxy_header_ ? count : found.size - had, 0);
    if (owes_proxy_header_) {
      await_input();
    } else if (!found.source.empty()) {
      client.remote_address = found.source;
      client.remote_port = found.source_port;
      client.local_address = found.destination;
    }
    return !owes_proxy_header_;
  }

  std::string header_;
  bool owes_proxy_header_ = false;
  bool awaits_input_ = false;
  bool awaits_room_ = false;
};

} // namespace

std::shared_ptr<client_connection> open_connection(io_thread& home, accepted_client client) {
  return std::make_shared<opening>(home, std::move(client));
}

} // namespace troupe
