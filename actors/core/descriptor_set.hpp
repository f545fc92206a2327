/// The descriptors that a thread waits for. They belong to PHP and its libraries, and Asio
/// would make them non-blocking and allow each only one owner. So they are in an epoll set of their
/// own, and the loop's Asio context waits for that.
/// Thread: its loop's.
#pragma once

#include "actors/core/answer.hpp"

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

  /// Watches descriptors for as long as it lives, and wakes a listener when one may be ready.
  class waiter {
  public:
    waiter(listener& waiting, std::span<pollfd> wanted) noexcept
        : waiting_{waiting}, wanted_{wanted} {}
    waiter(const waiter&) = delete;
    waiter& operator=(const waiter&) = delete;
    ~waiter();

    /// Throws `std::system_error` if the kernel refuses.
    void start();

    [[nodiscard]] bool is_woken() const noexcept { return is_woken_; }

    /// One of them was given to `evict`, and has `POLLNVAL`.
    [[nodiscard]] bool is_evicted() const noexcept { return is_evicted_; }

  private:
    friend descriptor_set;

    void wake() noexcept;
    void evict(int descriptor) noexcept;

    descriptor_set& set_ = current();
    listener& waiting_;
    std::span<pollfd> wanted_;
    bool is_woken_ = false;
    bool is_evicted_ = false;
  };

  /// Ends the waits for a descriptor that is about to be closed.
  void evict(int descriptor) noexcept;

  [[nodiscard]] bool is_empty() const noexcept { return watches_.empty(); }

  /// Readable when `wake_ready` has something to do. Valid while the set is not empty.
  [[nodiscard]] int handle() const noexcept { return epoll_; }

  /// Returns whether any descriptor was ready.
  bool wake_ready() noexcept;

private:
  struct watch {
    waiter* owner;
    short events;
  };

  void arm(int descriptor);

  int epoll_ = -1;
  std::unordered_multimap<int, watch> watches_;
};

} // namespace troupe
