/// Owns one file descriptor, and closes it.
/// Thread: one at a time.
#pragma once

#include <unistd.h>
#include <utility>

namespace troupe {

class descriptor {
public:
  descriptor() = default;
  /// Takes what `open` or `accept` returned, failure included.
  explicit descriptor(int number) noexcept : number_{number} {}
  descriptor(descriptor&& other) noexcept : number_{other.release()} {}
  descriptor& operator=(descriptor&& other) noexcept {
    std::swap(number_, other.number_);
    return *this;
  }
  ~descriptor() {
    if (number_ >= 0)
      ::close(number_);
  }

  explicit operator bool() const noexcept { return number_ >= 0; }
  [[nodiscard]] int get() const noexcept { return number_; }
  [[nodiscard]] int release() noexcept { return std::exchange(number_, -1); }

private:
  int number_ = -1;
};

} // namespace troupe
