#include "daemon/files/static_file.hpp"

#include "daemon/compression/content_coding.hpp"
#include "daemon/files/content_type.hpp"
#include "daemon/syntax/byte_range.hpp"
#include "daemon/syntax/header_text.hpp"

#include <fmt/core.h>

#include <cerrno>
#include <utility>

namespace troupe {

namespace {

/// Puts the compressed copy that the client likes best in place of `original`, and returns its
/// coding. Some tools give a copy the original's time less its fraction of a second.
std::string take_precompressed(const http_request& request, const std::string& filename,
                               std::shared_ptr<open_file>& original) {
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
    const auto edited = original->version.modified;
    if (copy && (copy->version.modified >= edited ||
                 copy->version.modified == std::chrono::floor<std::chrono::seconds>(edited))) {
      // Only what the router has seen is remembered, so this one is the caller's alone.
      copy->tag.insert(copy->tag.size() - 1, '-' + coding);
      original = std::move(copy);
      return coding;
    }
    std::erase(offered, coding);
  }
}

payload body_of(open_file& opened, const byte_range& range) {
  if (opened.file)
    return {.file = {.file = std::move(opened.file), .offset = range.offset, .size = range.size}};
  return {in_memory(std::string_view{opened.bytes}.substr(range.offset, range.size))};
}

int status_for(int open_error) {
  if (open_error == EACCES)
    return 403;
  return open_error == ENOENT || open_error == ENOTDIR || open_error == ELOOP ? 404 : 500;
}

bool lists_tag(std::string_view tags, std::string_view own, bool weak_counts) {
  while (!tags.empty()) {
    const auto tag = take_last(tags);
    if (tag == "*" || tag == own || (weak_counts && tag.starts_with("W/") && tag.substr(2) == own))
      return true;
  }
  return false;
}

bool fails_precondition(const http_request& request, const open_file& file) {
  if (const auto tags = header_value(request, "If-Match"); !tags.empty())
    return !lists_tag(tags, file.tag, /*weak_counts=*/false);
  const auto since = parse_http_date(header_value(request, "If-Unmodified-Since"));
  return since && file.modified > *since;
}

bool is_cached(const http_request& request, const open_file& file) {
  if (const auto tags = header_value(request, "If-None-Match"); !tags.empty())
    return lists_tag(tags, file.tag, /*weak_counts=*/true);
  const auto since = parse_http_date(header_value(request, "If-Modified-Since"));
  return since && file.modified <= *since;
}

byte_range range_for(const http_request& request, const open_file& file, std::size_t size) {
  const auto version = header_value(request, "If-Range");
  const bool current =
      version.empty() || version == file.tag || parse_http_date(version) == file.modified;
  return parse_range(current && request.method == "GET" ? header_value(request, "Range") : "",
                     size);
}

} // namespace

exchange_event answer_with_file(const http_request& request, const std::string& filename,
                                std::string_view name, const file_options& options) {
  auto opened = open_regular(filename, options.seen);
  if (!opened)
    return status_page(status_for(errno));
  const auto type = content_type_of(name);
  const auto coding = options.precompressed && is_compressible(type)
                          ? take_precompressed(request, filename, opened)
                          : "";

  const auto& version = *opened;
  if (options.is_conditional && fails_precondition(request, version))
    return status_page(412);
  exchange_event answer;
  auto& head = answer.head;
  head.headers.reserve(6);
  head.headers.push_back("ETag: " + version.tag);
  head.headers.push_back("Last-Modified: " + version.modified_text);
  if (!options.cache_control.empty())
    head.headers.emplace_back(options.cache_control);
  if (!coding.empty())
    add_vary(head);
  if (options.is_conditional && is_cached(request, version)) {
    head.status = 304;
    return answer;
  }

  const auto size = opened->version.size;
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
  answer.body = body_of(*opened, range);
  return answer;
}

} // namespace troupe
