/// The bytes of a response on their way to a socket: in memory, or in a file.
#pragma once

#include "actors/core/descriptor.hpp"
#include "actors/requests/spool.hpp"

#include <cstddef>
#include <functional>
#include <span>
#include <utility>

namespace troupe {

/// Part of an open file, to be sent without passing through memory.
struct file_slice {
  descriptor file;
  std::size_t offset = 0;
  std::size_t size = 0;
};

/// Calls its function when it is destroyed, so that no path can forget to, or do it twice.
class on_written {
public:
  on_written() = default;
  explicit on_written(std::function<void()> done) : done_{std::move(done)} {}
  on_written(on_written&& other) noexcept : done_{std::exchange(other.done_, nullptr)} {}
  on_written& operator=(on_written&& other) noexcept {
    done_.swap(other.done_);
    return *this;
  }
  ~on_written() {
    if (done_)
      done_();
  }

private:
  std::function<void()> done_;
};

/// A body, or one chunk of a stream: `file` if that is open, and otherwise `bytes`.
struct payload {
  spool bytes{};
  file_slice file{};
  on_written written{};

  [[nodiscard]] std::size_t size() const noexcept { return file.file ? file.size : bytes.size(); }

  /// Fills `into` from `offset` on. False means that the file has shrunk, or cannot be read.
  [[nodiscard]] bool read(std::size_t offset, std::span<char> into) const;
};

} // namespace troupe
