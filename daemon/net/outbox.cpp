#include "daemon/net/outbox.hpp"

#include <sys/sendfile.h>
#include <sys/socket.h>

#include <algorithm>
#include <array>
#include <cerrno>

namespace troupe {

namespace {

/// The most of a file that goes out before the thread's other connections get their turn.
constexpr std::size_t file_bytes_at_once = std::size_t{1} << 20U;
constexpr int records_at_once = 16;

ssize_t send_parts(int socket, const std::array<std::string_view, 3>& parts, std::size_t skip,
                   int flags) {
  // A short answer is cheaper to copy together than for the kernel to gather.
  thread_local std::array<char, 1024> joined;
  if (const auto size = parts[0].size() + parts[1].size() + parts[2].size();
      size <= joined.size()) {
    auto* end = joined.data();
    for (const auto part : parts)
      end += part.copy(end, part.size());
    return send(socket, joined.data() + skip, size - skip, flags | MSG_NOSIGNAL);
  }

  std::array<iovec, 3> vectors{};
  std::ranges::transform(parts, vectors.begin(), [&skip](std::string_view part) {
    const auto skipped = std::min(skip, part.size());
    skip -= skipped;
    part.remove_prefix(skipped);
    // NOLINTNEXTLINE(cppcoreguidelines-pro-type-const-cast): iovec serves reads too.
    return iovec{const_cast<char*>(part.data()), part.size()};
  });
  msghdr message{};
  message.msg_iov = vectors.data();
  message.msg_iovlen = vectors.size();
  return sendmsg(socket, &message, flags | MSG_NOSIGNAL);
}

} // namespace

bool payload::read(std::size_t offset, std::span<char> into) const {
  if (!file.file)
    return bytes.read(offset, into) == into.size();
  const auto from = static_cast<off_t>(file.offset + offset);
  return std::cmp_equal(pread(file.file.get(), into.data(), into.size(), from), into.size());
}

outbox::outcome outbox::send(std::string_view before, payload body, std::string_view after) {
  std::size_t sent = 0;
  const auto result = empty() ? write(before, body, after, sent) : outcome::waiting;
  if (result == outcome::waiting)
    waiting_.push_back({std::string{before}, std::move(body), after, sent});
  return result;
}

outbox::outcome outbox::resume() {
  for (; !empty(); waiting_.pop_front()) {
    auto& next = waiting_.front();
    if (const auto result = write(next.before, next.body, next.after, next.sent);
        result != outcome::sent)
      return result;
  }
  return outcome::sent;
}

outbox::outcome outbox::write(std::string_view before, const payload& body, std::string_view after,
                              std::size_t& sent) const {
  if (transport_.secure())
    return write_records(before, body, after, sent);

  const int socket = transport_.socket();
  const int file = body.file.file ? body.file.file.get() : body.bytes.file();
  const auto body_end = before.size() + body.size();
  const auto total = body_end + after.size();

  while (sent < total) {
    // Where this call would get to, if the socket took everything.
    auto goal = total;
    ssize_t count = 0;
    if (file < 0 || body.size() == 0) {
      count = send_parts(socket, {before, body.bytes.memory(), after}, sent, 0);
    } else if (sent < before.size()) {
      goal = before.size();
      count = send_parts(socket, {before}, sent, MSG_MORE);
    } else if (sent < body_end) {
      goal = body_end;
      auto offset = static_cast<off_t>(body.file.offset + sent - before.size());
      count = sendfile(socket, file, &offset, std::min(body_end - sent, file_bytes_at_once));
    } else {
      count = send_parts(socket, {after}, sent - body_end, 0);
    }

    // Zero means that the file has shrunk, so the promised length cannot be kept.
    if (count <= 0)
      return count < 0 && (errno == EAGAIN || errno == EINTR) ? outcome::waiting : outcome::failed;
    sent += static_cast<std::size_t>(count);
    if (sent < goal)
      return outcome::waiting;
  }
  return outcome::sent;
}

/// A record depends on `sent` alone, so one that had to wait is made again just the same.
outbox::outcome outbox::write_records(std::string_view before, const payload& body,
                                      std::string_view after, std::size_t& sent) const {
  thread_local std::array<char, transport::record_bytes> record;
  const auto body_end = before.size() + body.size();
  const auto total = body_end + after.size();
  const auto outcome_of = [](transport::status what) {
    return what == transport::status::needs_room ? outcome::waiting : outcome::failed;
  };

  for (int records = 0; sent < total; ++records) {
    if (records == records_at_once)
      return outcome::waiting;

    // What is in one piece already needs no copy.
    if (sent < before.size() && (before.size() - sent >= record.size() || total == before.size())) {
      const auto [what, count] = transport_.write_record(before.substr(sent, record.size()));
      if (what != transport::status::moved)
        return outcome_of(what);
      sent += count;
      continue;
    }

    std::span<char> room{record};
    const auto reached = [&] { return sent + record.size() - room.size(); };
    if (reached() < before.size())
      room = room.subspan(before.copy(room.data(), room.size(), reached()));
    if (!room.empty() && reached() < body_end) {
      const auto part = room.first(std::min(room.size(), body_end - reached()));
      if (!body.read(reached() - before.size(), part))
        return outcome::failed;
      room = room.subspan(part.size());
    }
    if (!room.empty())
      room = room.subspan(after.copy(room.data(), room.size(), reached() - body_end));

    const auto [what, count] = transport_.write_record({record.data(), reached() - sent});
    if (what != transport::status::moved)
      return outcome_of(what);
    sent += count;
  }
  return outcome::sent;
}

} // namespace troupe
