#include "actors/requests/spool.hpp"

#include "actors/requests/spool_quota.hpp"

#include <fcntl.h>
#include <unistd.h>

#include <cstdlib>
#include <tuple>

namespace troupe {
namespace {

/// Read at start. On a PHP thread, the environment is that of the request.
const std::string name_pattern = [] {
  const char* directory = std::getenv("TMPDIR");
  return std::string{directory && *directory != '\0' ? directory : "/tmp"} + "/troupe-XXXXXX";
}();

} // namespace

void spool::closer::operator()(std::FILE* file) const noexcept {
  spool_quota::remove(fileno(file));
  std::ignore = std::fclose(file);
}

bool spool::append(std::string_view bytes) {
  if (!file_ && size_ + bytes.size() > memory_limit_ && !move_to_file())
    return false;
  if (!file_)
    memory_.append(bytes);
  else if (!write_to_file(bytes))
    return false;
  size_ += bytes.size();
  return true;
}

std::size_t spool::read(std::size_t offset, std::span<char> into) const {
  if (offset >= size_)
    return 0;
  if (!file_)
    return memory_.copy(into.data(), into.size(), offset);
  const auto count = pread(file(), into.data(), into.size(), static_cast<off_t>(offset));
  return count < 0 ? 0 : static_cast<std::size_t>(count);
}

bool spool::move_to_file() {
  auto path = name_pattern;
  const int descriptor = mkostemp(path.data(), O_CLOEXEC);
  if (descriptor < 0)
    return false;
  unlink(path.c_str());
  file_.reset(fdopen(descriptor, "w+"));
  if (!file_ || !write_to_file(memory_)) {
    file_.reset();
    return false;
  }
  std::string{}.swap(memory_);
  return true;
}

bool spool::write_to_file(std::string_view bytes) {
  return std::fwrite(bytes.data(), 1, bytes.size(), file_.get()) == bytes.size() &&
         std::fflush(file_.get()) == 0;
}

} // namespace troupe
