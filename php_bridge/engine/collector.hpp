/// Whether the cycle collector is at work.
/// Thread: a PHP thread.
#pragma once

namespace troupe::php {

/// Call it when the engine has started.
void watch_collector();

[[nodiscard]] bool is_collecting() noexcept;

} // namespace troupe::php
