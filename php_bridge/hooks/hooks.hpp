/// Hooks make PHP's blocking calls suspend their fiber. This is what all of them share.
/// Thread: `install_hooks` on the main one; the rest on a PHP thread.
#pragma once

#include "actors/core/clock.hpp"
#include "config/settings.hpp"
#include "php_bridge/engine/zend.hpp"

#include <poll.h>

#include <cstdint>
#include <span>

namespace troupe::php {

enum class hook : std::uint8_t { sleep, streams, net, curl };

/// Call it once, after `php_module_startup`.
void install_hooks();

/// For the calling thread.
void choose_hooks(const settings& config);

/// Whether such calls suspend the context that is running. False on a thread that has none.
[[nodiscard]] bool is_hooked(hook category) noexcept;

/// The same, but false where a database call suspends only because the locks that it may be waiting
/// for are held on its own thread.
[[nodiscard]] bool is_hooked_by_choice(hook category) noexcept;

/// The last that a request or task does with connections. It is an engine call.
void leave_connections();

/// poll(2), but it suspends. An interruption gives -1 and `ECANCELED`, and stays pending: the
/// engine delivers it when the native function returns, or `check_interruption` does sooner.
int suspending_poll(std::span<pollfd> wanted, instant deadline) noexcept;

} // namespace troupe::php
