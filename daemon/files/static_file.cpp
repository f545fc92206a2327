#include "daemon/files/static_file.hpp"

#include "daemon/compression/content_coding.hpp"
#include "daemon/files/content_type.hpp"
#include "daemon/syntax/byte_range.hpp"
#include "daemon/syntax/header_text.hpp"

#include <fcntl.h>
#include <fmt/core.h>
#include <sys/stat.h>

#include <array>
#include <cerrno>
#include <utility>

namespace troupe {

namespace {

/// Up to this size, one write with the head is quicker than a second call to send the file.
constexpr std::size_t most_bytes_to_read = std::size_t{16} << 10U;

struct open_file {
  descriptor file;
  struct stat status {};
};

/// It has no `file` if that fails, and `errno` says why.
open_file open_regular(const std::string& filename) {
  // The flags guard against a file that has become a link or a pipe since the router saw it.
  open_file opened{
      descriptor{open(filename.c_str(), O_RDONLY | O_CLOEXEC | O_NOFOLLOW | O_NONBLOCK)}};
  if (!opened.file ||
      (fstat(opened.file.get(), &opened.status) == 0 && S_ISREG(opened.status.st_mode)))
    return opened;
  errno = ENOENT;
  return {};
}

/// Puts the compressed copy that the client likes best in place of `original`, and returns its
/// coding. Some tools give a copy the original's time less its fraction of a second.
std::string take_precompressed(const http_request& request, const std::string& filename,
                               open_file& original) {
  const auto accepted = header_value(request, "Accept-Encoding");
  if (accepted.empty() || !header_value(request, "Range").empty())
    return "";
  for (std::vector<std::string> offered{"br", "zstd", "gzip"};;) {
    std::string coding{best_coding(offered, accepted)};
    if (coding.empty())
      return coding;
    auto copy = open_regular(filename + (coding == "br"     ? ".br"
                                         : coding == "zstd" ? ".zst"
                                                            : ".gz"));
    const auto made = copy.status.st_mtim;
    const auto edited = original.status.st_mtim;
    if (copy.file &&
        (made.tv_sec > edited.tv_sec ||
         (made.tv_sec == edited.tv_sec && (made.tv_nsec >= edited.tv_nsec || made.tv_nsec == 0)))) {
      original = std::move(copy);
      return coding;
    }
    std::erase(offered, coding);
  }
}

payload body_of(descriptor file, const byte_range& range) {
  payload body{.file = {.file = std::move(file), .offset = range.offset, .size = range.size}};
  thread_local std::array<char, most_bytes_to_read> bytes;
  if (range.size > bytes.size() || !body.read(0, std::span{bytes}.first(range.size)))
    return body;
  return {in_memory({bytes.data(), range.size})};
}

int status_for(int open_error) {
  if (open_error == EACCES)
    return 403;
  return open_error == ENOENT || open_error == ENOTDIR || open_error == ELOOP ? 404 : 500;
}

struct validators {
  std::string tag;
  std::time_t modified = 0;
};

/// The tag counts nanoseconds, so that two edits in one second differ.
validators validators_of(const struct stat& status) {
  const auto nanoseconds = static_cast<std::uint64_t>(status.st_mtim.tv_sec) * 1'000'000'000U +
                           static_cast<std::uint64_t>(status.st_mtim.tv_nsec);
  return {fmt::format(R"("{}-{:x}")", status.st_size, nanoseconds),
          std::clamp<std::time_t>(
              status.st_mtim.tv_sec, 0,
              std::chrono::system_clock::to_time_t(std::chrono::system_clock::now()))};
}

bool lists_tag(std::string_view tags, std::string_view own, bool weak_counts) {
  while (!tags.empty()) {
    const auto tag = take_last(tags);
    if (tag == "*" || tag == own || (weak_counts && tag.starts_with("W/") && tag.substr(2) == own))
      return true;
  }
  return false;
}

bool fails_precondition(const http_request& request, const validators& file) {
  if (const auto tags = header_value(request, "If-Match"); !tags.empty())
    return !lists_tag(tags, file.tag, /*weak_counts=*/false);
  const auto since = parse_http_date(header_value(request, "If-Unmodified-Since"));
  return since && file.modified > *since;
}

bool is_cached(const http_request& request, const validators& file) {
  if (const auto tags = header_value(request, "If-None-Match"); !tags.empty())
    return lists_tag(tags, file.tag, /*weak_counts=*/true);
  const auto since = parse_http_date(header_value(request, "If-Modified-Since"));
  return since && file.modified <= *since;
}

byte_range range_for(const http_request& request, const validators& file, std::size_t size) {
  const auto version = header_value(request, "If-Range");
  const bool current =
      version.empty() || version == file.tag || parse_http_date(version) == file.modified;
  return parse_range(current && request.method == "GET" ? header_value(request, "Range") : "",
                     size);
}

} // namespace

exchange_event answer_with_file(const http_request& request, const std::string& filename,
                                std::string_view name, const file_options& options) {
  auto opened = open_regular(filename);
  if (!opened.file)
    return status_page(status_for(errno));
  const auto type = content_type_of(name);
  const auto coding = options.precompressed && is_compressible(type)
                          ? take_precompressed(request, filename, opened)
                          : "";

  auto version = validators_of(opened.status);
  if (!coding.empty())
    version.tag.insert(version.tag.size() - 1, '-' + coding);
  if (options.is_conditional && fails_precondition(request, version))
    return status_page(412);
  exchange_event answer;
  auto& head = answer.head;
  head.headers.reserve(6);
  head.headers.push_back("ETag: " + version.tag);
  head.headers.push_back("Last-Modified: " + format_http_date(version.modified));
  if (!options.cache_control.empty())
    head.headers.emplace_back(options.cache_control);
  if (!coding.empty())
    add_vary(head);
  if (options.is_conditional && is_cached(request, version)) {
    head.status = 304;
    return answer;
  }

  const auto size = static_cast<std::size_t>(opened.status.st_size);
  const auto range =
      options.is_conditional ? range_for(request, version, size) : parse_range("", size);
  if (range.is == byte_range::kind::unsatisfiable)
    return status_page(416, {fmt::format("Content-Range: bytes */{}", size)});
  if (range.is == byte_range::kind::part) {
    head.status = 206;
    head.headers.push_back(fmt::format("Content-Range: bytes {}-{}/{}", range.offset,
                                       range.offset + range.size - 1, size));
  }
  head.headers.push_back(coding.empty() ? "Accept-Ranges: bytes" : "Content-Encoding: " + coding);
  head.headers.push_back("Content-Type: " + std::string{type});
  answer.body = body_of(std::move(opened.file), range);
  return answer;
}

} // namespace troupe
