/// Lets one strand at a time through code that may suspend.
/// Thread: one PHP thread, inside `native`.
#pragma once

#include "php_bridge/engine/waiting.hpp"

#include <vector>

namespace troupe::php {

class turn {
public:
  struct queue {
    bool is_taken = false;
    std::vector<strand*> waiters;
  };

  /// Waits, and leaves the native function if the strand is interrupted meanwhile.
  explicit turn(queue& line) : line_{line} {
    while (line.is_taken) {
      auto& self = this_strand();
      line.waiters.push_back(&self);
      const auto end = self.wait([&] { return !line.is_taken; });
      std::erase(line.waiters, &self);
      if (end == wait_end::interrupted)
        check_interruption();
    }
    line.is_taken = true;
  }
  turn(const turn&) = delete;
  turn& operator=(const turn&) = delete;

  ~turn() {
    line_.is_taken = false;
    for (auto* const waiter : line_.waiters)
      waiter->wake();
  }

private:
  queue& line_;
};

} // namespace troupe::php
