/// The descriptors that a thread's strands wait for. They belong to PHP and its libraries, and Asio
/// would make them non-blocking and allow each only one owner. So they are in an epoll set of their
/// own, and the loop's Asio context waits for that.
/// Thread: its loop's.
#pragma once

#include "actors/workers/strand.hpp"

#include <poll.h>

#include <span>
#include <unordered_map>

namespace troupe {

class descriptor_set {
public:
  descriptor_set() = default;
  descriptor_set(const descriptor_set&) = delete;
  descriptor_set& operator=(const descriptor_set&) = delete;
  ~descriptor_set();

  /// That of the calling thread's loop.
  static descriptor_set& current();

  /// Like poll(2): after `ready`, some `revents` are set. It is also `ready`, with `POLLNVAL`,
  /// once a descriptor is given to `evict`. Throws `std::system_error` if the kernel refuses.
  wait_end wait(strand& waiting, std::span<pollfd> wanted, instant deadline);

  /// Ends the waits for a descriptor that is about to be closed.
  void evict(int descriptor) noexcept;

  [[nodiscard]] bool is_empty() const noexcept { return watches_.empty(); }

  /// Readable when `wake_ready` has something to do. Valid while the set is not empty.
  [[nodiscard]] int handle() const noexcept { return epoll_; }

  /// Returns whether any descriptor was ready.
  bool wake_ready() noexcept;

private:
  class waiter;
  struct watch {
    waiter* owner;
    short events;
  };

  void arm(int descriptor);

  int epoll_ = -1;
  std::unordered_multimap<int, watch> watches_;
};

/// poll(2) with no timeout, straight from the kernel.
int poll_now(std::span<pollfd> wanted) noexcept;

} // namespace troupe
