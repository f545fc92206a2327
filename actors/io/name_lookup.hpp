/// getaddrinfo(3) for a coroutine. The C library can only block, so a few threads do that instead.
/// They start with the first lookup, and further lookups queue, one for each coroutine that waits.
#pragma once

#include "actors/workers/coroutine.hpp"

#include <netdb.h>

#include <string>

namespace troupe {

/// Returns what `getaddrinfo` does, and `EAI_AGAIN` if the coroutine is interrupted.
int look_up_name(coroutine& waiting, std::string name, const addrinfo& hints, addrinfo** found,
                 std::string service = {});

} // namespace troupe
