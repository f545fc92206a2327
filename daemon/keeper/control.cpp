#include "daemon/keeper/control.hpp"

#include "daemon/syntax/ascii.hpp"
#include "daemon/system/logs.hpp"

#include <sys/socket.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <cstring>

namespace troupe::control {
namespace {

constexpr std::size_t longest_word = 8000;
constexpr std::size_t longest_message = 32'000;

/// A message's header, with room for one descriptor.
struct packet : msghdr {
  explicit packet(std::string& bytes) : msghdr{}, part{bytes.data(), bytes.size()} {
    msg_iov = &part;
    msg_iovlen = 1;
    msg_control = room.data();
    msg_controllen = room.size();
  }

  iovec part;
  alignas(cmsghdr) std::array<char, CMSG_SPACE(sizeof(int))> room{};
};

std::optional<message> read(int socket, int flags) {
  std::string bytes(longest_message, '\0');
  packet header{bytes};
  const auto size = TEMP_FAILURE_RETRY(recvmsg(socket, &header, flags | MSG_CMSG_CLOEXEC));
  if (size < 0 && errno == EAGAIN)
    return std::nullopt;
  // A peer that left with a message unread causes this, ahead of what it sent last.
  if (size < 0 && errno == ECONNRESET)
    return read(socket, flags);
  message got;
  if (size <= 0)
    return got;

  if (const auto* attached = CMSG_FIRSTHDR(&header);
      attached && attached->cmsg_type == SCM_RIGHTS) {
    int number = -1;
    std::memcpy(&number, CMSG_DATA(attached), sizeof number);
    got.file = descriptor{number};
  }
  got.verb = bytes.substr(0, bytes.find('\0'));
  for (auto next = got.verb.size() + 1; std::cmp_less(next, size);
       next += got.words.back().size() + 1)
    got.words.emplace_back(&bytes[next]);
  return got;
}

} // namespace

std::string message::text(std::size_t index) const {
  return index < words.size() ? words[index] : "";
}

std::int64_t message::number(std::size_t index) const {
  return static_cast<std::int64_t>(ascii::to_number<std::uint64_t>(text(index)).value_or(0));
}

void send(int socket, std::string_view verb, const std::vector<std::string>& words, int file) {
  auto bytes = std::string{verb} + '\0';
  for (const auto& each : words) {
    auto word = shortened(each, longest_word);
    std::ranges::replace(word, '\0', ' ');
    bytes.append(word).push_back('\0');
  }
  packet header{bytes};
  auto* const attached = CMSG_FIRSTHDR(&header);
  attached->cmsg_len = CMSG_LEN(sizeof file);
  attached->cmsg_level = SOL_SOCKET;
  attached->cmsg_type = SCM_RIGHTS;
  std::memcpy(CMSG_DATA(attached), &file, sizeof file);
  if (file < 0)
    header.msg_controllen = 0;
  sendmsg(socket, &header, MSG_DONTWAIT | MSG_NOSIGNAL);
}

message receive(int socket) {
  return read(socket, 0).value_or(message{});
}

std::optional<message> receive_now(int socket) {
  return read(socket, MSG_DONTWAIT);
}

} // namespace troupe::control
