#include "config/secrets.hpp"

#include "config/text.hpp"

#include <algorithm>
#include <array>

namespace troupe {

bool may_be_secret(std::string_view directive, std::string_view value) {
  static constexpr std::array telling_words{"pw",  "pass", "secret", "token", "key",   "auth",
                                            "dsn", "cred", "licen",  "salt",  "header"};
  const auto name = lower_case(directive);
  if (value.empty() || name == "error_reporting")
    return false;
  // An address with a user or a query, a list of options, or a command with arguments.
  return value.find_first_of("@?= \t") != value.npos || value.find("://") != value.npos ||
         std::ranges::any_of(telling_words,
                             [&](const char* word) { return name.find(word) != name.npos; });
}

} // namespace troupe
