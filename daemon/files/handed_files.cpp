#include "daemon/files/handed_files.hpp"

#include "config/text.hpp"
#include "daemon/files/static_file.hpp"
#include "daemon/syntax/header_text.hpp"
#include "daemon/syntax/url_path.hpp"

#include <spdlog/spdlog.h>

#include <algorithm>

namespace troupe {
namespace {

bool names_file(std::string_view line) {
  return is_named(line, "X-Accel-Redirect") || is_named(line, "X-Sendfile");
}

/// What describes the file's bytes is the file's. The script's other headers stay, and outrank it.
void keep_script_headers(response_head& script, exchange_event& answer) {
  for (const auto* name : {"X-Accel-Redirect", "X-Sendfile", "Content-Length", "Content-Range",
                           "Content-Encoding", "Accept-Ranges", "ETag", "Last-Modified"})
    remove_header(script, name);
  // PHP's default type would have a browser take any upload for a page of the site.
  std::erase_if(script.headers, [](const auto& line) {
    return is_named(line, "Content-Type") &&
           (value_of(line) == "text/html" || value_of(line).starts_with("text/html; charset="));
  });
  if (answer.is_status_page)
    std::erase_if(script.headers, [](const auto& line) { return !is_named(line, "Set-Cookie"); });
  if (has_header(script, "Content-Type"))
    remove_header(answer.head, "Content-Type");
  std::ranges::move(script.headers, std::back_inserter(answer.head.headers));
}

} // namespace

bool hands_over_file(const http_settings& config, const response_head& head) {
  return (!config.accel_redirect.empty() || !config.sendfile_paths.empty()) &&
         std::ranges::any_of(head.headers, names_file);
}

handed_files::handed_files(const http_settings& config) {
  for (const auto& [prefix, place] : config.accel_redirect)
    by_url_.push_back({prefix, {real_path(place)}});
  std::ranges::sort(by_url_, std::greater{}, &folder::prefix);
  for (const auto& place : config.sendfile_paths)
    for (const auto& prefix : {place.native(), real_path(place)})
      by_filename_.push_back({prefix, {real_path(place)}});
}

std::optional<std::string> handed_files::find(const std::vector<folder>& folders,
                                              std::string_view path) {
  if (has_dot_segment(path))
    return std::nullopt;
  for (const auto& [prefix, tree] : folders)
    if (is_within(prefix, path))
      return find_file(tree, path.substr(prefix.size()));
  return std::nullopt;
}

void handed_files::apply(const http_request& request, exchange_event& answer) const {
  if (by_url_.empty() && by_filename_.empty())
    return;
  const auto line = std::ranges::find_if(answer.head.headers, names_file);
  if (line == answer.head.headers.end())
    return;

  // One is a URL, and the other a name on disk, such as `__DIR__ . '/../files/a'`.
  const bool is_url = is_named(*line, "X-Accel-Redirect");
  const auto named = value_of(*line);
  const auto path = is_url ? decode_path(named.substr(0, named.find('?'))).value_or("")
                           : std::filesystem::path{named}.lexically_normal().native();
  const auto filename = find(is_url ? by_url_ : by_filename_, path);
  if (!filename)
    spdlog::error("request {}: {} is outside {}", request.id, in_quotes(named),
                  is_url ? "http.accel_redirect" : "http.sendfile_paths");

  auto script = std::move(answer.head);
  const bool is_plain = script.status == 200 || script.status == 206;
  const bool reads = request.method == "GET" || request.method == "HEAD";
  answer = !filename ? status_page(403)
           : filename->empty()
               ? status_page(404)
               : answer_with_file(request, *filename, path, {.is_conditional = is_plain && reads});
  if (!is_plain && !answer.is_status_page)
    answer.head.status = script.status;
  keep_script_headers(script, answer);
}

} // namespace troupe
