#include "actors/io/descriptor_wait.hpp"

#include "actors/core/descriptor_set.hpp"

namespace troupe {
namespace {

/// The program's own `poll` would come back here.
int poll_now(std::span<pollfd> wanted) noexcept {
  const timespec none{};
  return ppoll(wanted.data(), wanted.size(), &none, nullptr);
}

} // namespace

wait_end wait_for_descriptors(coroutine& waiting, std::span<pollfd> wanted, instant deadline) {
  // An event is only a hint: it may be another waiter's, or be used up before this one runs.
  for (auto end = wait_end::ready; poll_now(wanted) <= 0;) {
    if (end != wait_end::ready)
      return end;
    descriptor_set::waiter asleep{waiting, wanted};
    asleep.start();
    end = waiting.wait([&] { return asleep.is_woken(); }, deadline);
    if (asleep.is_evicted())
      break;
  }
  return wait_end::ready;
}

} // namespace troupe
