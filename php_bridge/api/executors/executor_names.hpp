/// The executors that have names. Each is built at its first use, and kept as long as the
/// application's own statics are.
/// Thread: a PHP thread, inside `native`. Building one runs PHP code.
#pragma once

#include "php_bridge/engine/boundary.hpp"

#include <optional>
#include <string>

namespace troupe::php {

/// Looks among those registered, then in the settings, the container and the beans.
owned named_executor(const std::string& name);

/// Raises if the name stands for another executor already.
void register_executor(const std::string& name, const zval& pool);

/// It has PSR-11's `has` and `get`.
void use_container(const zval& container);

/// Nothing if there is none, or it does not have that.
std::optional<owned> from_container(std::string_view id);

} // namespace troupe::php
