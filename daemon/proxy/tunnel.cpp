#include "daemon/proxy/tunnel.hpp"

#include "daemon/http/socket_connection.hpp"
#include "daemon/net/link_stream.hpp"

#include <boost/asio/write.hpp>

namespace troupe {
namespace {

namespace asio = boost::asio;
using boost::system::error_code;

/// A peer that has vanished is noticed in no other way.
constexpr std::chrono::hours longest_silence{1};

class tunnel final : public socket_connection {
public:
  tunnel(io_thread& home, std::unique_ptr<client_link> link, std::shared_ptr<upstream_socket> other,
         std::string unread)
      : socket_connection{home, std::move(link)}, other_{std::move(other)}, down_{std::move(
                                                                                unread)} {}

  void start() override {
    write(client_, *other_, up_, 0);
    write(*other_, client_, down_, down_.size());
  }

  [[nodiscard]] bool may_bring_request() const noexcept override { return false; }

  // It has no end to wait for.
  void close_if_idle() override { close(); }

  void close() override {
    if (has_ended())
      return;
    error_code ignored;
    std::ignore = other_->close(ignored);
    link_->wire.end_tls();
    socket_connection::close();
  }

private:
  template <class From, class To>
  void read(From& from, To& to, std::string& buffer) {
    buffer.resize(transport::record_bytes);
    from.async_read_some(asio::buffer(buffer),
                         [&, this, self = shared_from_this()](error_code error, std::size_t size) {
                           error ? close() : write(from, to, buffer, size);
                         });
  }

  template <class From, class To>
  void write(From& from, To& to, std::string& buffer, std::size_t size) {
    expire_after(longest_silence);
    asio::async_write(to, asio::buffer(buffer, size),
                      [&, this, self = shared_from_this()](error_code error, std::size_t) {
                        error ? close() : read(from, to, buffer);
                      });
  }

  link_stream client_{*link_};
  std::shared_ptr<upstream_socket> other_;
  std::string up_;
  std::string down_;
};

} // namespace

protocol tunnel_to(std::shared_ptr<upstream_socket> other, std::string unread) {
  return [other = std::move(other), unread = std::move(unread)](io_thread& home,
                                                                std::unique_ptr<client_link> link) {
    return std::make_shared<tunnel>(home, std::move(link), other, unread);
  };
}

} // namespace troupe
