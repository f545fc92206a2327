/// A glob or a regular expression, which matches in time linear in the text. It works on bytes, so
/// no path can slip past it by being bad UTF-8.
/// Thread: any.
#pragma once

#include <memory>
#include <string>
#include <string_view>
#include <vector>

namespace re2 {
class RE2;
}

namespace troupe {

class pattern {
public:
  /// The whole match, and then each group.
  using captures = std::vector<std::string>;

  /// Throws `std::invalid_argument`, which says what is wrong with it. One that `guards` ignores
  /// letter case.
  static pattern regex(const std::string& text, bool guards);

  /// Each wildcard is a group, and `/a/**` matches `/a` too. One that `guards` also ignores letter
  /// case, and matches all that is under a match.
  static pattern path(std::string_view glob, bool guards);

  /// `*` is any text, and letter case is ignored.
  static pattern header_value(std::string_view glob);

  [[nodiscard]] bool matches(std::string_view text, captures* found = nullptr) const;
  [[nodiscard]] std::size_t groups() const;

private:
  pattern(const std::string& expression, bool ignores_case);

  std::shared_ptr<const re2::RE2> compiled_;
};

} // namespace troupe
