#include "daemon/net/transport.hpp"

#include <linux/sockios.h>
#include <openssl/err.h>
#include <openssl/ssl.h>
#include <sys/ioctl.h>
#include <sys/socket.h>

#include <cerrno>

namespace troupe {

void transport::freer::operator()(SSL* session) const noexcept {
  SSL_free(session);
}

bool transport::accept_tls(SSL_CTX* context) {
  session_.reset(SSL_new(context));
  if (!session_ || SSL_set_fd(session_.get(), socket_) != 1)
    return false;
  SSL_set_accept_state(session_.get());
  return true;
}

std::string_view transport::protocol() const noexcept {
  const unsigned char* name = nullptr;
  unsigned size = 0;
  if (session_)
    SSL_get0_alpn_selected(session_.get(), &name, &size);
  return {reinterpret_cast<const char*>(name), size};
}

transport::transfer transport::read(std::span<char> into) {
  if (session_) {
    ERR_clear_error();
    return outcome_of(SSL_read(session_.get(), into.data(), static_cast<int>(into.size())));
  }
  const auto count = recv(socket_, into.data(), into.size(), 0);
  if (count < 0)
    return {errno == EAGAIN || errno == EINTR ? status::needs_input : status::failed};
  return {count == 0 ? status::ended : status::moved, static_cast<std::size_t>(count)};
}

transport::transfer transport::write_record(std::string_view bytes) {
  ERR_clear_error();
  return outcome_of(SSL_write(session_.get(), bytes.data(), static_cast<int>(bytes.size())));
}

transport::transfer transport::outcome_of(int result) {
  switch (SSL_get_error(session_.get(), result)) {
  case SSL_ERROR_NONE:
    return {status::moved, static_cast<std::size_t>(result)};
  case SSL_ERROR_WANT_READ:
    return {status::needs_input};
  case SSL_ERROR_WANT_WRITE:
    return {status::needs_room};
  case SSL_ERROR_ZERO_RETURN:
    return {status::ended};
  default:
    // A session that has failed may send nothing more.
    SSL_set_quiet_shutdown(session_.get(), 1);
    return {status::failed};
  }
}

std::size_t transport::unsent() const noexcept {
  int count = 0;
  return ioctl(socket_, SIOCOUTQNSD, &count) == 0 ? static_cast<std::size_t>(count) : 0;
}

void transport::end_tls() {
  if (session_ && SSL_is_init_finished(session_.get()) == 1)
    SSL_shutdown(session_.get());
  session_.reset();
}

void transport::reset_on_close() {
  const linger reset{.l_onoff = 1, .l_linger = 0};
  setsockopt(socket_, SOL_SOCKET, SO_LINGER, &reset, sizeof reset);
  if (session_)
    SSL_set_quiet_shutdown(session_.get(), 1);
}

} // namespace troupe
