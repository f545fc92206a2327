/// A file that is to be sent. A thread remembers a small one for up to a second, and uses that copy
/// only while the router sees the same version on disk, so an edit shows at once.
/// Thread: any I/O thread.
#pragma once

#include "actors/core/descriptor.hpp"

#include <sys/stat.h>

#include <chrono>
#include <ctime>
#include <memory>
#include <string>

namespace troupe {

struct file_version {
  file_version() = default;
  explicit file_version(const struct stat& status) noexcept
      : inode{status.st_ino}, size{static_cast<std::size_t>(status.st_size)},
        modified{time_of(status.st_mtim)}, changed{time_of(status.st_ctim)} {}

  bool operator==(const file_version&) const = default;

  ino_t inode = 0;
  std::size_t size = 0;
  /// Since 1970.
  std::chrono::nanoseconds modified{};
  std::chrono::nanoseconds changed{};

private:
  static std::chrono::nanoseconds time_of(timespec given) noexcept {
    // A date of centuries away wraps.
    return std::chrono::nanoseconds{static_cast<std::uint64_t>(given.tv_sec) * 1'000'000'000U +
                                    given.tv_nsec};
  }
};

struct open_file {
  file_version version;
  /// For `ETag`, and `Last-Modified`.
  std::string tag;
  std::time_t modified = 0;
  std::string modified_text;

  /// A large one has the first, which its one user takes. A small one has been read.
  descriptor file;
  std::string bytes;
};

/// Null if there is no such regular file, and `errno` says why.
[[nodiscard]] std::shared_ptr<open_file> open_regular(const std::string& filename,
                                                      const file_version& seen = {});

} // namespace troupe
