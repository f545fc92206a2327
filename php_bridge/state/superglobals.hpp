/// A request's `$_GET` and the like. Each lives in three places: the symbol table, the engine's
/// own array, and the copy that `filter_input()` reads.
/// Thread: its PHP thread, as a part of `private_state`.
#pragma once

#include "php_bridge/engine/zend.hpp"

#include <array>
#include <span>

namespace troupe::php {

class superglobals {
public:
  static constexpr std::size_t count = 7;

  superglobals() noexcept;

  /// Interns their names. Call it while the engine starts.
  static void prepare();

  void swap();

  // These change the engine's live globals.

  /// Parses the request.
  static void build();

  /// `$_SERVER` and `$_REQUEST` are built only once some code on the thread names them, which may
  /// have happened while this request was suspended.
  static void catch_up();

  static void release();

private:
  std::array<zval, count> symbols_{};
  std::array<zval, TRACK_VARS_FILES + 1> tracked_{};
  std::array<zval, 4> filtered_{};
};

/// The superglobals that a fiber does not build, but starts with a copy of: a request's `$_ENV`,
/// and all of a task's.
class inherited_superglobals {
public:
  enum extent : std::uint8_t { none, environment, others };

  explicit inherited_superglobals(extent which) noexcept;

  /// Builds the thread's own, where no code has named them yet.
  void prepare() const;

  /// The first leaves copies of the thread's in place.
  void swap();

  /// These two change the engine's live globals.
  void inherit() const;
  void release() const;

private:
  std::span<zend_string*> names_;
  bool has_begun_ = false;
  std::array<zval, superglobals::count> symbols_{};
};

} // namespace troupe::php
