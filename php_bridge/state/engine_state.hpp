/// The plain per-thread fields that must be private to a request or task: the SAPI's record,
/// output buffers, the last error, and whatever a function that calls back into PHP leaves in a
/// global meanwhile. Zero is the clean value of nearly all.
/// Thread: its PHP thread, as a part of `private_state`.
#pragma once

#include "php_bridge/engine/zend.hpp"

#include <array>
#include <cstddef>

namespace troupe::php {

class engine_state {
public:
  engine_state() noexcept {} // NOLINT(*-member-init, *-use-equals-default): see `fields_`
  engine_state(const engine_state&) = delete;
  engine_state& operator=(const engine_state&) = delete;
  ~engine_state();

  /// Each is a swap. But the first finds nothing here to put in, and the last need keep nothing.
  void enter() noexcept;
  void leave(bool has_ended) noexcept;

  /// After a swap, if it has changed the working directory.
  void announce_directory() const;

  /// These two change the engine's live globals.
  void inherit() const;
  static void release();

  /// Swaps only what `inherit` copies.
  void swap_inherited() noexcept;
  void inherit_again() const;

  /// The engine keeps the level with each fiber, so only its ini value outlives one.
  static void inherit_error_level();

private:
  /// `how` is given the bytes of each field, and its place in the record.
  void trade(auto how) noexcept;

  bool has_begun_ = false;
  zend_long lineno_override_ = -1;
  char* timezone_ = nullptr;
  cwd_state directory_{};
  /// The other fields, in the order that `trade` visits them. The first `enter` fills it.
  std::array<std::byte, 808> fields_;
};

} // namespace troupe::php
