/// The types that a setting can have. Each function in `as` ties one member of a `settings` to
/// the way that it is read, printed and explained.
/// Lifetime: a field refers to its member, so the `settings` outlives it.
#pragma once

#include "config/settings.hpp"

#include <chrono>
#include <cstddef>
#include <cstdint>
#include <filesystem>
#include <functional>
#include <string>
#include <string_view>
#include <utility>
#include <variant>
#include <vector>

namespace troupe {

/// A value as somebody wrote it, not yet checked against its type.
struct written {
  std::string text{};
  /// In place of `text`, for a field that `takes_map`.
  named_texts entries{};
  /// In place of `text`, for a field that `takes_list`.
  std::vector<std::string> items{};
  /// What a relative path starts from.
  std::filesystem::path directory{};
  bool in_variable = false;
  /// What an error calls it: `troupe.yaml:3: http.listen`, or `LISTEN_ADDR`.
  std::string origin{};
};

using plain_value = std::variant<std::nullptr_t, bool, std::uint64_t, double, std::string,
                                 std::vector<std::string>>;

struct field {
  /// Completes "expected ...".
  std::string expected;
  /// Sets the member. False means that the value is not what was expected.
  std::function<bool(const written&)> read;
  /// The member as the YAML file would give it.
  std::function<written()> show;
  /// The member in the unit of its variable, for `/config`.
  std::function<plain_value()> report;
  bool takes_map = false;
  bool takes_list = false;
  bool takes_lines = false;
  /// An error must not repeat what was written.
  bool may_hold_secret = false;
  bool is_secret = false;
};

namespace as {

field flag(bool& member);

/// `accepts` judges the text, and may put it in its usual form.
field text(std::string& member, const std::string& expected,
           const std::function<bool(std::string&)>& accepts);

/// Text that is never printed.
field secret(std::string& member);

field choice(std::string& member, const std::vector<std::string>& names);

field count(std::size_t& member, std::size_t least, std::size_t most);

/// `auto`, or 0, takes what `automatic` returns. That may depend on the rows above its own.
field count_or_auto(std::size_t& member, std::size_t most,
                    const std::function<std::size_t()>& automatic);

field size(std::size_t& member, std::size_t least, std::size_t most);

/// In a variable, whose name says the unit, a bare number counts `variable_unit`s.
field duration(std::chrono::milliseconds& member, std::chrono::milliseconds least,
               std::chrono::milliseconds variable_unit);

field address(std::string& member);

/// One or a list. Each may start with `http://` or `https://`.
field addresses(std::vector<listen_address>& member);

/// `off` leaves the member empty.
field address_or_off(std::string& member);

field path(std::filesystem::path& member);

/// No text leaves the member empty.
field optional_path(std::filesystem::path& member);

/// Relative to `base`, which a row above sets. No text leaves the member empty.
field optional_path(std::filesystem::path& member, const std::filesystem::path& base);

/// A YAML sequence, or text with commas. `each` completes "a list of ...". `accepts` judges one
/// item, and may put it in its usual form.
field list(std::vector<std::string>& member, const std::string& each,
           const std::function<bool(std::string&)>& accepts);

field directives(named_texts& member);

/// The same field, but `/config` gives it as a string.
field reported_as_text(field inner);

/// The same field, but `/config` leaves it out.
field unreported(field inner);

} // namespace as
} // namespace troupe
