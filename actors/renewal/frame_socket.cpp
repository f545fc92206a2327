#include "actors/renewal/frame_socket.hpp"

#include <sys/socket.h>

#include <array>
#include <cerrno>
#include <cstring>

namespace troupe::renewal {

using frame_length = std::uint64_t;

void frame_socket::send(std::string_view frame) {
  const frame_length length = frame.size();
  output_.append(reinterpret_cast<const char*>(&length), sizeof length).append(frame);
}

bool frame_socket::receive(const std::function<void(std::string_view)>& handle) {
  std::array<char, 128 * 1024> chunk; // NOLINT(*-member-init)
  const auto count = recv(socket_.get(), chunk.data(), chunk.size(), MSG_DONTWAIT);
  if (count <= 0)
    return count < 0 && errno == EAGAIN;
  input_.append(chunk.data(), count);

  std::string_view rest = input_;
  for (frame_length length = 0; rest.size() >= sizeof length;) {
    std::memcpy(&length, rest.data(), sizeof length);
    if (rest.size() - sizeof length < length)
      break;
    handle(rest.substr(sizeof length, length));
    rest.remove_prefix(sizeof length + length);
  }
  input_.erase(0, input_.size() - rest.size());
  return true;
}

void frame_socket::flush() {
  if (!is_flushed()) {
    // If the other side has gone, `receive` finds out.
    const auto count = ::send(socket_.get(), &output_[written_], output_.size() - written_,
                              MSG_DONTWAIT | MSG_NOSIGNAL);
    written_ += std::max<ssize_t>(count, 0);
    if (written_ >= output_.size() / 2)
      output_.erase(0, std::exchange(written_, 0));
  }
  waiting_.reset();
  wanted_ = {socket_.get(), static_cast<short>(is_flushed() ? POLLIN : POLLIN | POLLOUT), 0};
  waiting_.emplace(static_cast<listener&>(*this), std::span{&wanted_, 1}).start();
}

} // namespace troupe::renewal
