#include "config/quantity.hpp"

#include "config/text.hpp"

#include <algorithm>
#include <array>
#include <charconv>
#include <cmath>
#include <span>

namespace troupe {
namespace {

struct unit {
  std::string_view name;
  std::uint64_t factor;
};

// In each list, the first name for a factor is the one that is printed.
// K, M and G are binary, as in php.ini and nginx.
constexpr auto size_units = std::to_array<unit>({
    {"TiB", 1ULL << 40},
    {"GiB", 1 << 30},
    {"MiB", 1 << 20},
    {"KiB", 1 << 10},
    {"B", 1},
    {"G", 1 << 30},
    {"M", 1 << 20},
    {"K", 1 << 10},
    {"GB", 1'000'000'000},
    {"MB", 1'000'000},
    {"kB", 1'000},
});

constexpr auto time_units = std::to_array<unit>({
    {"d", 86'400'000},
    {"h", 3'600'000},
    {"m", 60'000},
    {"s", 1'000},
    {"ms", 1},
    {"min", 60'000},
    {"sec", 1'000},
});

std::optional<std::uint64_t> parse_with_unit(std::string_view text, std::span<const unit> units) {
  const auto digits = text.substr(0, text.find_first_not_of("0123456789."));
  const auto name = lower_case(trimmed(text.substr(digits.size())));
  const auto found = std::ranges::find(units, name, [](unit one) { return lower_case(one.name); });

  double number = 0;
  const auto [end, error] = std::from_chars(digits.begin(), digits.end(), number);
  if (found == units.end() || error != std::errc{} || end != digits.end())
    return std::nullopt;

  // Zero often means "no limit", so nothing else may round to it.
  const auto amount = std::round(number * static_cast<double>(found->factor));
  constexpr double largest_exact = 1ULL << 53;
  if (amount > largest_exact || (amount == 0 && number != 0))
    return std::nullopt;
  return static_cast<std::uint64_t>(amount);
}

std::string format_with_unit(std::uint64_t amount, std::span<const unit> units) {
  if (amount == 0)
    return "0";
  const auto best = std::ranges::find_if(units, [&](unit one) { return amount % one.factor == 0; });
  return std::to_string(amount / best->factor).append(best->name);
}

} // namespace

std::optional<std::uint64_t> parse_count(std::string_view text) {
  std::uint64_t number = 0;
  const auto [end, error] = std::from_chars(text.begin(), text.end(), number);
  if (error != std::errc{} || end != text.end())
    return std::nullopt;
  return number;
}

std::optional<std::uint64_t> parse_size(std::string_view text) {
  const auto bytes = parse_count(text);
  return bytes ? bytes : parse_with_unit(text, size_units);
}

std::optional<std::uint64_t> parse_duration(std::string_view text) {
  return text == "0" ? 0 : parse_with_unit(text, time_units);
}

std::string format_size(std::uint64_t bytes) {
  return format_with_unit(bytes, size_units);
}

std::string format_duration(std::uint64_t milliseconds) {
  return format_with_unit(milliseconds, time_units);
}

} // namespace troupe
