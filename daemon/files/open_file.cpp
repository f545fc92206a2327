#include "daemon/files/open_file.hpp"

#include "daemon/syntax/header_text.hpp"

#include <fcntl.h>
#include <fmt/core.h>

#include <algorithm>
#include <cerrno>
#include <unordered_map>

namespace troupe {
namespace {

/// Up to this size, one write with the head is quicker than a second call to send the file.
constexpr std::size_t most_bytes_to_read = std::size_t{16} << 10U;
constexpr std::size_t most_remembered = 256;

std::shared_ptr<open_file> read_from_disk(const std::string& filename, std::time_t now) {
  // The flags guard against a file that has become a link or a pipe since the router saw it.
  descriptor file{open(filename.c_str(), O_RDONLY | O_CLOEXEC | O_NOFOLLOW | O_NONBLOCK)};
  struct stat status {};
  if (!file || fstat(file.get(), &status) != 0)
    return nullptr;
  if (!S_ISREG(status.st_mode)) {
    errno = ENOENT;
    return nullptr;
  }

  auto opened = std::make_shared<open_file>();
  const auto& version = opened->version = file_version{status};
  // It counts nanoseconds, so that two edits in one second differ.
  opened->tag = fmt::format(R"("{}-{:x}")", version.size,
                            static_cast<std::uint64_t>(version.modified.count()));
  opened->modified = std::clamp<std::time_t>(status.st_mtim.tv_sec, 0, now);
  opened->modified_text = format_http_date(opened->modified);
  auto& bytes = opened->bytes;
  bytes.resize(version.size <= most_bytes_to_read ? version.size : 0);
  if (bytes.size() != version.size ||
      std::cmp_not_equal(read(file.get(), bytes.data(), bytes.size()), bytes.size()))
    opened->file = std::move(file);
  return opened;
}

} // namespace

std::shared_ptr<open_file> open_regular(const std::string& filename, const file_version& seen) {
  thread_local std::unordered_map<std::string, std::shared_ptr<open_file>> remembered;
  thread_local std::time_t remembered_at = 0;
  const auto now = std::chrono::system_clock::now();
  if (const auto second = std::chrono::system_clock::to_time_t(now);
      std::exchange(remembered_at, second) != second)
    remembered.clear();
  if (const auto found = remembered.find(filename);
      found != remembered.end() && found->second->version == seen)
    return found->second;

  auto opened = read_from_disk(filename, remembered_at);
  // Times on disk are coarse, so a file that has just changed could change again unseen.
  if (opened && !opened->file && opened->version == seen && remembered.size() < most_remembered &&
      seen.changed + std::chrono::seconds{1} < now.time_since_epoch())
    remembered[filename] = opened;
  return opened;
}

} // namespace troupe
