/// Character tests for HTTP's grammar. Unlike <cctype> they ignore the locale, which any PHP
/// script can change.
#pragma once

#include <algorithm>
#include <charconv>
#include <optional>
#include <string_view>

namespace troupe::ascii {

constexpr bool is_digit(char c) noexcept {
  return c >= '0' && c <= '9';
}

constexpr char to_lower(char c) noexcept {
  return c >= 'A' && c <= 'Z' ? static_cast<char>(c - 'A' + 'a') : c;
}

constexpr bool is_alphanumeric(char c) noexcept {
  return is_digit(c) || (to_lower(c) >= 'a' && to_lower(c) <= 'z');
}

/// Whether `text` has only letters, digits and characters of `others`.
constexpr bool is_word(std::string_view text, std::string_view others) noexcept {
  return std::ranges::all_of(text, [others](char c) {
    return is_alphanumeric(c) || others.find(c) != std::string_view::npos;
  });
}

constexpr bool equal_ignoring_case(std::string_view a, std::string_view b) noexcept {
  return std::ranges::equal(a, b, {}, to_lower, to_lower);
}

/// Nothing unless all of `text` is one number that fits.
template <class Unsigned>
std::optional<Unsigned> to_number(std::string_view text, int base = 10) noexcept {
  Unsigned number{};
  const auto [end, error] = std::from_chars(text.begin(), text.end(), number, base);
  return error == std::errc{} && end == text.end() ? std::optional{number} : std::nullopt;
}

} // namespace troupe::ascii
