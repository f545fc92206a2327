/// How `troupe reload` reaches a keeper, with no file or setting. The keeper listens on an abstract
/// socket whose name ends at random, so that nobody can take it first. The command finds the names
/// in /proc/net/unix, and the kernel tells each side who the other is.
#pragma once

#include "actors/core/descriptor.hpp"

#include <sys/types.h>

#include <optional>

namespace troupe {

/// These throw `std::exception`, with one line for the operator.
[[nodiscard]] descriptor open_reload_socket();

/// With no `pid`, there must be only one.
[[nodiscard]] descriptor connect_to_keeper(std::optional<pid_t> pid);

/// Nothing unless the client is root or the keeper's own user, who could also send SIGHUP.
[[nodiscard]] descriptor accept_reload_client(int listening);

} // namespace troupe
