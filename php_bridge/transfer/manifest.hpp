/// What a dispatcher has declared, as a chain of immutable segments. A task carries the newest, and
/// an async thread reads only those that are new to it.
/// Thread: the functions on a PHP thread; a segment on any.
#pragma once

#include "php_bridge/transfer/autoloaders.hpp"
#include "php_bridge/transfer/symbols.hpp"

namespace troupe::php {

struct constant_entry {
  std::string key;
  std::string name;
  value content{};
};

struct manifest {
  manifest() = default;
  manifest(const manifest&) = delete;
  manifest& operator=(const manifest&) = delete;
  ~manifest();

  /// Unique in the process, and shared by the segments of one chain.
  std::uint64_t chain = 0;
  /// From 1.
  std::size_t length = 1;
  mutable std::shared_ptr<const manifest> earlier;

  symbol_runs symbols;
  std::vector<constant_entry> constants;
  /// All of them, if they have changed.
  std::optional<std::vector<autoloader>> autoloaders;
  bool has_own_winter = false;
};

/// Call it when an engine request begins.
void begin_manifest() noexcept;

/// Drops the chain. The next dispatch begins another.
void restart_manifest() noexcept;

/// Costs a few comparisons, unless something was declared since the last call. Inside `native`.
const std::shared_ptr<const manifest>& current_manifest();

} // namespace troupe::php
