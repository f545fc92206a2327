#include "daemon/rules/ruled_path.hpp"

#include "daemon/syntax/url_path.hpp"

#include <algorithm>

namespace troupe {
namespace {

bool matches_any(const pattern& wanted, const std::vector<std::string>& names,
                 pattern::captures* groups) {
  return std::ranges::any_of(names, [&](std::string_view name) {
    // Frameworks route `/a/` as `/a`, and `a.js.gz` holds what `a.js` does.
    return std::ranges::any_of(
        std::initializer_list<std::string_view>{"", "/", ".br", ".zst", ".gz"}, [&](auto end) {
          return name.size() > end.size() && name.ends_with(end) &&
                 wanted.matches(name.substr(0, name.size() - end.size()), groups);
        });
  });
}

} // namespace

// What is behind the server may resolve dot segments, or drop a fragment, and so reach what a rule
// has denied.
ruled_path::ruled_path(std::string_view encoded, const router& files)
    : decoded_{decode_path(encoded).value_or("")}, is_malformed_{decoded_.empty() ||
                                                                 has_dot_segment(decoded_) ||
                                                                 encoded.find('#') !=
                                                                     std::string_view::npos},
      starts_like_host_{encoded.starts_with("//")}, files_{&files} {}

bool ruled_path::has_alias(const pattern& wanted, std::string_view glob,
                           pattern::captures* groups) {
  auto names = leads_to_root_index() ? std::vector<std::string>{} : files_->names_of(found(), glob);
  names.push_back(decoded_);
  if (auto rest = files_->own_route(decoded_, found()))
    names.push_back(std::move(*rest));
  // To `parse_url()` and its like, the path of `//a/b` is `/b`.
  if (const auto slash = decoded_.find('/', 1); starts_like_host_ && slash != std::string::npos)
    names.push_back(decoded_.substr(slash));
  return matches_any(wanted, names, groups);
}

bool ruled_path::falls_to(const pattern& wanted, std::string_view glob) {
  return leads_to_root_index() && matches_any(wanted, files_->names_of(found(), glob), nullptr);
}

const route& ruled_path::found() {
  if (!found_)
    found_ = files_->find(decoded_);
  return *found_;
}

bool ruled_path::leads_to_root_index() {
  return found().name == "/index.php" || found().name == "/index.html";
}

} // namespace troupe
