/// What a worker needs from PHP. The bridge implements it, and so do the unit tests.
#pragma once

#include "actors/code/code_cache.hpp"
#include "actors/workers/activity.hpp"

namespace troupe {

class worker;
struct code_position;

class engine {
public:
  engine() = default;
  engine(const engine&) = delete;
  engine& operator=(const engine&) = delete;
  virtual ~engine() = default;

  /// The whole life of one PHP thread: boots, calls `self.serve`, and cleans up.
  virtual void run(worker& self) = 0;

  /// Says where the calling thread is. It runs in a signal's handler, and may itself fault.
  virtual void locate(code_position& /*found*/) const noexcept {}

  /// For a message's handler on a PHP thread: the code that it has interrupted. Empty if the
  /// thread was in its loop.
  [[nodiscard]] virtual call_stack interrupted_code() const { return {}; }

  /// All sites have the one OPcache.
  [[nodiscard]] code_cache& code() noexcept { return code_; }

private:
  code_cache code_;
};

} // namespace troupe
