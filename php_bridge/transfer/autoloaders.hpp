/// The autoloaders that can cross threads: closures that could be tasks, functions, static methods,
/// and Composer's, which an async thread sets up for itself.
/// Thread: a PHP thread, inside `native`; `autoloader` is plain data.
#pragma once

#include "php_bridge/transfer/closure_code.hpp"

namespace troupe::php {

struct autoloader {
  /// Equal for two that load the same files.
  std::string identity;
  /// One of the three is set. For Composer's, it is the class that has `getLoader()`.
  class_reference composer{};
  std::string callable{};
  std::optional<packed_closure> closure{};
};

/// Hooks `spl_autoload_register` and its opposite.
void watch_autoloaders();

/// Grows whenever this thread's autoloaders may have changed.
std::uint64_t autoloader_changes() noexcept;

/// Nothing unless `type` is the class that sets up a Composer project.
std::optional<autoloader> as_composer(const zend_class_entry& type, const source& file);

/// In their order. Those that hold an object are left out.
std::vector<autoloader> pack_autoloaders();

/// Registers it, unless this thread has.
void install(const autoloader& wanted);

} // namespace troupe::php
