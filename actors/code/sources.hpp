/// The text that PHP compiled, by version. A worker outlives a deploy, so its tasks may need a file
/// as it was, and not as it is.
/// Thread: any.
#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <string_view>

namespace troupe {

/// A hash of a path and its text. Zero is no version.
using code_version = std::uint64_t;

/// One version of a file, or one string given to `eval`.
struct source {
  code_version version = 0;
  /// As `__FILE__` has it.
  std::string path;
  std::optional<std::string> evaluated{};
  /// An autoloader ran it, so its top-level code belongs with its classes.
  bool autoloaded = false;
};

using source_ptr = std::shared_ptr<const source>;

code_version version_of(std::string_view path, std::string_view text) noexcept;

/// Zero if the file cannot be read.
code_version version_on_disk(const std::string& path);

struct kept_text {
  std::string path;
  std::string text;
  bool skips_shebang = false;
};

/// Past 64 MiB in all, the oldest texts go.
void keep_text(code_version version, kept_text file);
std::shared_ptr<const kept_text> find_text(code_version version);

/// True if no other version of the file was compiled since, so that OPcache holds this one or none.
bool is_latest(const source& file);

} // namespace troupe
