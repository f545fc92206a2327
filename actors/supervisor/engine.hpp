/// What a worker needs from PHP. The bridge implements it, and so do the unit tests.
#pragma once

#include "actors/code/code_cache.hpp"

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

  /// All sites have the one OPcache.
  [[nodiscard]] code_cache& code() noexcept { return code_; }

private:
  code_cache code_;
};

} // namespace troupe
