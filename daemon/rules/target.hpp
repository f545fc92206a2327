/// Where a rule sends a request: a path or a URL with `$1` to `$9`, `$0`, `$path` and `$host` in
/// it. What those stand for is encoded for its place, so a client's text stays text.
/// Thread: any.
#pragma once

#include "daemon/rules/pattern.hpp"

#include <string>
#include <string_view>

namespace troupe {

class target {
public:
  struct values {
    const pattern::captures& groups;
    /// Decoded.
    std::string_view path;
    std::string_view host;
    /// The request's own. It follows the target's, unless that ends with `?`.
    std::string_view query;
  };

  /// `groups` is how many the rule has. Throws `std::invalid_argument`.
  target(std::string text, std::size_t groups);

  [[nodiscard]] std::string expand(const values& with) const;

private:
  std::string text_;
};

} // namespace troupe
