/// poll(2) for a coroutine.
/// Thread: the coroutine's.
#pragma once

#include "actors/workers/coroutine.hpp"

#include <poll.h>

#include <span>

namespace troupe {

/// After `ready`, some `revents` are set. It is also `ready`, with `POLLNVAL`, once a descriptor is
/// given to `descriptor_set::evict`. Throws `std::system_error` if the kernel refuses.
wait_end wait_for_descriptors(coroutine& waiting, std::span<pollfd> wanted, instant deadline);

} // namespace troupe
