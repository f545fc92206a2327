#include "actors/core/host_name.hpp"

#include <fmt/format.h>
#include <openssl/sha.h>

#include <array>

namespace troupe {
namespace {

descriptor new_socket() {
  return descriptor{socket(AF_UNIX, SOCK_DGRAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0)};
}

} // namespace

host_name::host_name(std::string_view text) {
  std::array<unsigned char, SHA256_DIGEST_LENGTH> digest{};
  SHA256(reinterpret_cast<const unsigned char*>(text.data()), text.size(), digest.data());
  fmt::format_to(&address_.sun_path[1], "troupe/{:02x}", fmt::join(digest, ""));
}

descriptor host_name::take() const {
  auto own = new_socket();
  if (bind(own.get(), reinterpret_cast<const sockaddr*>(&address_), sizeof address_) != 0)
    return {};
  return own;
}

void host_name::ring() const {
  sendto(new_socket().get(), "", 1, 0, reinterpret_cast<const sockaddr*>(&address_),
         sizeof address_);
}

} // namespace troupe
