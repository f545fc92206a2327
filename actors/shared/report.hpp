/// What an entry says about itself to the endpoints and to `/metrics`. Each type fills one in, so
/// the daemon needs to know none of them.
#pragma once

#include "actors/core/value.hpp"

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <variant>
#include <vector>

namespace troupe::shared {

/// One field of `type_specific`. `monostate` is null.
struct fact {
  std::string_view name;
  std::variant<std::monostate, bool, std::int64_t, double, std::string, std::vector<std::string>,
               std::map<std::string, std::int64_t>>
      content;
  /// It repeats what the application stored, so it is shown only with `shared.previews`.
  bool is_stored = false;
};

/// One series. The daemon adds the prefix `oxphp_shared_`, and the labels `<type>_id` and `name`.
struct measurement {
  enum class kind : std::uint8_t { gauge, counter, histogram };

  std::string_view name;
  std::string_view help;
  kind what = kind::gauge;
  /// For a histogram, the sum.
  double number = 0;
  std::string_view label{};
  std::string_view label_value{};
  /// For a histogram: upper bounds, and counts that are not cumulative, with one more for the rest.
  std::vector<double> bounds{};
  std::vector<std::uint64_t> counts{};
  /// As for a `fact`.
  bool is_stored = false;
};

struct report {
  std::vector<fact> facts;
  std::vector<measurement> measurements{};
};

/// A copy of the first few things that an entry holds.
struct sample {
  struct item {
    /// As PHP would print it. Only a map has keys.
    std::optional<std::string> key{};
    value content{};
  };

  std::vector<item> items{};
};

} // namespace troupe::shared
