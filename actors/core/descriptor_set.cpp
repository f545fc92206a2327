#include "actors/core/descriptor_set.hpp"

#include <sys/epoll.h>
#include <unistd.h>

#include <array>
#include <cerrno>
#include <system_error>

namespace troupe {

descriptor_set::waiter::~waiter() {
  for (const auto& each : wanted_)
    for (auto [place, end] = set_.watches_.equal_range(each.fd); place != end;)
      place = place->second.owner == this ? set_.watches_.erase(place) : std::next(place);
}

void descriptor_set::waiter::start() {
  for (const auto& each : wanted_)
    if (each.fd >= 0) {
      set_.watches_.emplace(each.fd, watch{this, each.events});
      set_.arm(each.fd);
    }
}

void descriptor_set::waiter::wake() noexcept {
  is_woken_ = true;
  waiting_.wake();
}

void descriptor_set::waiter::evict(int descriptor) noexcept {
  for (auto& each : wanted_)
    if (each.fd == descriptor)
      each.revents = POLLNVAL;
  is_evicted_ = true;
  wake();
}

descriptor_set::~descriptor_set() {
  if (epoll_ >= 0)
    close(epoll_);
}

// Each registration fires once and is then left in place, so a wait costs one call here.
void descriptor_set::arm(int descriptor) {
  if (epoll_ < 0)
    epoll_ = epoll_create1(EPOLL_CLOEXEC);
  epoll_event event{.events = EPOLLONESHOT, .data = {.fd = descriptor}};
  for (auto [place, end] = watches_.equal_range(descriptor); place != end; ++place)
    event.events |= static_cast<unsigned short>(place->second.events);
  const auto control = [&](int how) { return epoll_ctl(epoll_, how, descriptor, &event) == 0; };
  // EPERM is for a file, whose state never changes.
  if (epoll_ < 0 || (!control(EPOLL_CTL_MOD) && !control(EPOLL_CTL_ADD) && errno != EPERM))
    throw std::system_error{errno, std::generic_category(), "cannot wait for a descriptor"};
}

void descriptor_set::evict(int descriptor) noexcept {
  for (auto [place, end] = watches_.equal_range(descriptor); place != end; ++place)
    place->second.owner->evict(descriptor);
}

bool descriptor_set::wake_ready() noexcept {
  std::array<epoll_event, 128> events; // NOLINT(*-member-init)
  const int count = std::max(0, epoll_wait(epoll_, events.data(), events.size(), 0));
  for (const auto& event : std::span{events}.first(count))
    for (auto [place, end] = watches_.equal_range(int{event.data.fd}); place != end; ++place)
      place->second.owner->wake();
  return count > 0;
}

} // namespace troupe
