#include "daemon/net/link_stream.hpp"

#include <sys/socket.h>

#include <array>
#include <cerrno>
#include <utility>

namespace troupe {

transport::transfer link_stream::read(std::span<char> into) {
  auto& unread = link_.unread;
  if (unread.empty() && !into.empty()) {
    if (std::exchange(is_drained_, false))
      return {transport::status::needs_input};
    const auto got = link_.wire.read(into);
    is_drained_ = got.what == transport::status::moved && got.bytes < into.size();
    return got;
  }
  const auto count = unread.copy(into.data(), into.size());
  unread.erase(0, count);
  return {transport::status::moved, count};
}

transport::transfer link_stream::write(std::string_view bytes) const {
  if (link_.wire.secure() && !bytes.empty())
    return link_.wire.write_record(bytes);
  const auto count = send(link_.wire.socket(), bytes.data(), bytes.size(), MSG_NOSIGNAL);
  if (count < 0)
    return {errno == EAGAIN ? transport::status::needs_room : transport::status::failed};
  return {transport::status::moved, static_cast<std::size_t>(count)};
}

std::span<char> link_stream::record_buffer() noexcept {
  thread_local std::array<char, transport::record_bytes> record;
  return record;
}

} // namespace troupe
