#include "actors/sockets/web_socket.hpp"

#include "actors/core/on_fault.hpp"
#include <random>

namespace troupe {
namespace {

/// Of messages that PHP has yet to take. Past it the client is left to fill its own buffers.
constexpr std::size_t most_received_bytes = std::size_t{64} << 10U;

} // namespace

void web_socket::tell(command&& what) {
  if (const auto* sent = std::get_if<message>(&what))
    posted_bytes_ += sent->data.size() + bytes_for_each;
  post(std::move(what));
}

std::optional<web_socket::message> web_socket::take(reply<bool> wake) {
  const vital_section inside;
  std::unique_lock lock{mutex_};
  if (received_.empty()) {
    // Those whose askers have given up.
    std::erase_if(waiters_, [](const auto& each) { return each.slot()->is_given_up.load(); });
    if (!end_)
      waiters_.push_back(std::move(wake));
    return std::nullopt;
  }
  auto next = std::move(received_.front());
  received_.pop_front();
  received_bytes_ -= next.data.size() + bytes_for_each;
  const bool resumes = received_.empty() && std::exchange(is_paused_, false);
  lock.unlock();
  if (resumes)
    post(resume_reading{});
  return next;
}

std::optional<web_socket::closing> web_socket::end() const {
  const vital_section inside;
  const std::scoped_lock lock{mutex_};
  return end_;
}

bool web_socket::put(message received) {
  const std::scoped_lock lock{mutex_};
  received_bytes_ += received.data.size() + bytes_for_each;
  received_.push_back(std::move(received));
  waiters_.clear();
  is_paused_ = received_bytes_ > most_received_bytes;
  return !is_paused_;
}

void web_socket::put(closing ended) {
  const std::scoped_lock lock{mutex_};
  if (!end_)
    end_ = std::move(ended);
  waiters_.clear();
}

instant time_to_leave(std::chrono::milliseconds drain_time) {
  constexpr double share_of_drain = 0.8;
  thread_local std::minstd_rand numbers{std::random_device{}()};
  return deadline_after(drain_time * std::uniform_real_distribution{0.0, share_of_drain}(numbers));
}

} // namespace troupe
