#include "daemon/http/static_file.hpp"

#include "daemon/http/ascii.hpp"
#include "daemon/http/url_path.hpp"

#include <fcntl.h>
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

} // namespace

std::string_view content_type_of(std::string_view path) {
  const auto extension = extension_of(path);
  for (const auto& [known, type] : content_types)
    if (ascii::equal_ignoring_case(extension, known))
      return type;
  return "application/octet-stream";
}

void send_static_file(http_exchange& call, const route& found) {
  if (call.request.method != "GET" && call.request.method != "HEAD")
    return call.respond_status(405, {"Allow: GET, HEAD"});

  // The flags guard against a file that has become a link or a pipe since the router saw it.
  descriptor file{open(found.filename.c_str(), O_RDONLY | O_CLOEXEC | O_NOFOLLOW | O_NONBLOCK)};
  struct stat status {};
  if (!file || fstat(file.get(), &status) != 0)
    return call.respond_status(status_for(errno));
  if (!S_ISREG(status.st_mode))
    return call.respond_status(404);

  response_head head;
  head.headers.push_back("Content-Type: " + std::string{content_type_of(found.name)});
  call.respond_file(std::move(head),
                    {.file = std::move(file), .size = static_cast<std::size_t>(status.st_size)});
}

} // namespace troupe
