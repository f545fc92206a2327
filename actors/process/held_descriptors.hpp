/// Which thread has connected which socket, and locked which file. When one faults, its sockets are
/// shut down and its files unlocked, which ends its transactions and frees its sessions. They are
/// not closed, since nothing is then at risk of closing a number that has been used again.
/// Thread: any.
#pragma once

#include "actors/core/on_fault.hpp"

namespace troupe {

/// Records for the calling thread, for as long as it lives.
class held_descriptors final : fault_cleanup {
public:
  held_descriptors() noexcept;
  held_descriptors(const held_descriptors&) = delete;
  held_descriptors& operator=(const held_descriptors&) = delete;
  ~held_descriptors();

  /// Call it before the descriptor is connected or locked. `connect()` does so itself.
  static void note(int descriptor) noexcept;

private:
  void run() override;
};

} // namespace troupe
