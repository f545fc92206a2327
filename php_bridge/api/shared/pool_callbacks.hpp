/// A pool's two callbacks. The thread that gave them calls the originals, and any other a copy.
/// Thread: a PHP thread, inside `native`. A `pool_callbacks` may be kept and dropped on any.
#pragma once

#include "actors/shared/resource_pool.hpp"
#include "php_bridge/engine/boundary.hpp"

namespace troupe::php {

/// `destroy` may be null.
[[nodiscard]] std::shared_ptr<shared::pool_callbacks> keep_callbacks(const zval& factory,
                                                                     const zval* destroy);

/// Raises `ClosedException` unless this thread may have the pool's resources.
void check_usable_here(const shared::pool_callbacks& callbacks);

/// Raises unless the factory returns an object.
[[nodiscard]] owned make_resource(const shared::pool_callbacks& callbacks);

/// Only `exit`, a fatal error or an interruption gets out of it.
void destroy_resource(const shared::pool_callbacks& callbacks, owned resource);

/// For resources whose engine request has ended, so that no callback can run.
void skip_destroy(const shared::pool_callbacks& callbacks, std::size_t resources);

/// Whether the engine request that gave the callbacks has ended.
[[nodiscard]] bool is_orphaned(const shared::pool_callbacks& callbacks) noexcept;

/// Frees the originals that no pool needs any more.
void forget_unused_callbacks();

/// Call it when the engine request ends.
void forget_all_callbacks();

} // namespace troupe::php
