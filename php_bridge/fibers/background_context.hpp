/// A fiber that answers no HTTP request: a task of either kind, or housekeeping. It has no headers
/// and no time limit, and its shutdown functions never run.
/// Thread: its PHP thread.
#pragma once

#include "php_bridge/fibers/fiber_context.hpp"

namespace troupe::php {

class background_context : public fiber_context {
public:
  explicit background_context(worker& home) : fiber_context{home} {}

  /// Adds an engine call to the end of each. Call it while the engine starts.
  static void at_each_end(void (*call)());

  [[nodiscard]] bool is_task() const noexcept override { return true; }

protected:
  /// Each call into the engine must be a `step`.
  virtual void work() = 0;

private:
  void run() final;
};

} // namespace troupe::php
