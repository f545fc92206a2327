/// Winter's names for the classes of `Troupe\Concurrent`. Each engine request starts with them,
/// since `catch` and type checks do not autoload. It loses them all once it turns out to have one
/// of Winter's own classes: a file declares it, or an autoloader finds it.
/// Thread: a PHP thread.
#pragma once

#include "php_bridge/engine/zend.hpp"

namespace troupe::php {

/// While the engine starts: also gives the class Winter's name for it, unless the settings say not
/// to. By default that is its own, in Winter's namespace.
zend_class_entry* with_winter_alias(zend_class_entry* type, std::string_view name = {});

/// Call it once the engine has started, so that it also sees the files that OPcache has.
void watch_for_winter();

/// Call it when an engine request begins.
void restore_winter_aliases() noexcept;

/// Whether this engine request has Winter's own classes, and so no aliases.
[[nodiscard]] bool has_own_winter() noexcept;

/// For a thread that is about to run code which has Winter's own classes.
void withdraw_winter_aliases() noexcept;

} // namespace troupe::php
