/// A request or response body: in memory while it is small, then in a temporary file that has
/// no name, so that nothing is left behind however the process ends.
/// Thread: one at a time.
#pragma once

#include <cstddef>
#include <cstdio>
#include <memory>
#include <span>
#include <string>
#include <string_view>

namespace troupe {

class spool {
public:
  spool() = default;
  explicit spool(std::size_t memory_limit) : memory_limit_{memory_limit} {}

  /// False means that the temporary file could not be written; `errno` says why.
  [[nodiscard]] bool append(std::string_view bytes);

  /// Copies from `offset` on, and returns how much: less than asked for only at the end,
  /// or if the file cannot be read.
  std::size_t read(std::size_t offset, std::span<char> into) const;

  [[nodiscard]] std::size_t size() const noexcept { return size_; }

  /// The temporary file's descriptor, or -1 while the whole body is in `memory()`.
  [[nodiscard]] int file() const noexcept { return file_ ? fileno(file_.get()) : -1; }
  [[nodiscard]] std::string_view memory() const noexcept { return memory_; }

private:
  struct closer {
    void operator()(std::FILE* file) const noexcept;
  };

  bool move_to_file();
  bool write_to_file(std::string_view bytes);

  std::size_t memory_limit_ = std::string::npos;
  std::size_t size_ = 0;
  std::string memory_;
  std::unique_ptr<std::FILE, closer> file_;
};

} // namespace troupe
