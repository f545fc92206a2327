#include "daemon/sites/static_file.hpp"

#include "daemon/syntax/ascii.hpp"
#include "daemon/syntax/byte_range.hpp"
#include "daemon/syntax/header_text.hpp"
#include "daemon/syntax/url_path.hpp"

#include <fcntl.h>
#include <fmt/core.h>
#include <sys/stat.h>

#include <array>
#include <cerrno>
#include <utility>

namespace troupe {

namespace {

constexpr auto content_types = std::to_array<std::pair<std::string_view, std::string_view>>({
    {"css", "text/css; charset=utf-8"},
    {"js", "text/javascript; charset=utf-8"},
    {"mjs", "text/javascript; charset=utf-8"},
    {"html", "text/html; charset=utf-8"},
    {"htm", "text/html; charset=utf-8"},
    {"txt", "text/plain; charset=utf-8"},
    {"csv", "text/csv; charset=utf-8"},
    {"md", "text/markdown; charset=utf-8"},
    {"ics", "text/calendar; charset=utf-8"},
    {"vtt", "text/vtt; charset=utf-8"},
    {"png", "image/png"},
    {"jpg", "image/jpeg"},
    {"jpeg", "image/jpeg"},
    {"gif", "image/gif"},
    {"svg", "image/svg+xml"},
    {"webp", "image/webp"},
    {"avif", "image/avif"},
    {"bmp", "image/bmp"},
    {"ico", "image/vnd.microsoft.icon"},
    {"woff", "font/woff"},
    {"woff2", "font/woff2"},
    {"ttf", "font/ttf"},
    {"otf", "font/otf"},
    {"json", "application/json"},
    {"map", "application/json"},
    {"webmanifest", "application/manifest+json"},
    {"xml", "application/xml"},
    {"xhtml", "application/xhtml+xml"},
    {"atom", "application/atom+xml"},
    {"rss", "application/rss+xml"},
    {"wasm", "application/wasm"},
    {"pdf", "application/pdf"},
    {"zip", "application/zip"},
    {"gz", "application/gzip"},
    {"mp3", "audio/mpeg"},
    {"m4a", "audio/mp4"},
    {"ogg", "audio/ogg"},
    {"wav", "audio/wav"},
    {"mp4", "video/mp4"},
    {"mov", "video/quicktime"},
    {"webm", "video/webm"},
});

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

std::string_view content_type_of(std::string_view path) {
  const auto extension = extension_of(path);
  for (const auto& [known, type] : content_types)
    if (ascii::equal_ignoring_case(extension, known))
      return type;
  return "application/octet-stream";
}

void send_static_file(http_exchange& call, const route& found, const std::string& cache_control) {
  if (call.request.method != "GET" && call.request.method != "HEAD")
    return call.respond_status(405, {"Allow: GET, HEAD"});

  // The flags guard against a file that has become a link or a pipe since the router saw it.
  descriptor file{open(found.filename.c_str(), O_RDONLY | O_CLOEXEC | O_NOFOLLOW | O_NONBLOCK)};
  struct stat status {};
  if (!file || fstat(file.get(), &status) != 0)
    return call.respond_status(status_for(errno));
  if (!S_ISREG(status.st_mode))
    return call.respond_status(404);

  const auto version = validators_of(status);
  if (fails_precondition(call.request, version))
    return call.respond_status(412);
  response_head head;
  head.headers = {"ETag: " + version.tag, "Last-Modified: " + format_http_date(version.modified)};
  if (!cache_control.empty())
    head.headers.push_back(cache_control);
  if (is_cached(call.request, version)) {
    head.status = 304;
    return call.respond(std::move(head), {});
  }

  const auto size = static_cast<std::size_t>(status.st_size);
  const auto range = range_for(call.request, version, size);
  if (range.is == byte_range::kind::unsatisfiable)
    return call.respond_status(416, {fmt::format("Content-Range: bytes */{}", size)});
  if (range.is == byte_range::kind::part) {
    head.status = 206;
    head.headers.push_back(fmt::format("Content-Range: bytes {}-{}/{}", range.offset,
                                       range.offset + range.size - 1, size));
  }
  head.headers.emplace_back("Accept-Ranges: bytes");
  head.headers.push_back("Content-Type: " + std::string{content_type_of(found.name)});
  call.respond_file(std::move(head),
                    {.file = std::move(file), .offset = range.offset, .size = range.size});
}

} // namespace troupe
