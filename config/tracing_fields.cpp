#include "config/tracing_fields.hpp"

#include "config/text.hpp"

#include <algorithm>
#include <array>
#include <charconv>

namespace troupe {
namespace {

std::optional<std::string> unescaped(std::string_view text) {
  std::string plain;
  for (std::size_t at = 0; at < text.size(); ++at) {
    auto byte = static_cast<unsigned char>(text[at]);
    if (byte == '%') {
      const auto digits = text.substr(at + 1, 2);
      if (std::from_chars(digits.begin(), digits.end(), byte, 16).ptr - digits.begin() != 2)
        return std::nullopt;
      at += 2;
    }
    if (byte < ' ')
      return std::nullopt;
    plain += static_cast<char>(byte);
  }
  return plain;
}

} // namespace

std::optional<named_texts> parse_pairs(std::string_view text) {
  named_texts found;
  while (!text.empty()) {
    auto pair = trimmed(take_until(text, ','));
    if (pair.empty())
      continue;
    const bool has_value = pair.find('=') != std::string_view::npos;
    auto name = unescaped(trimmed(take_until(pair, '=')));
    auto value = unescaped(trimmed(pair));
    if (!has_value || !name || name->empty() || name->find_first_of(" :") != std::string::npos ||
        !value)
      return std::nullopt;
    found.emplace_back(std::move(*name), std::move(*value));
  }
  return found;
}

field as::pairs(std::string& member) {
  return text(member, "NAME=VALUE pairs with commas between",
              [](const std::string& given) { return parse_pairs(given).has_value(); });
}

field as::secret_pairs(std::string& member) {
  auto result = unreported(pairs(member));
  result.may_hold_secret = result.is_secret = true;
  return result;
}

field as::web_url(std::string& member) {
  auto result =
      text(member, "a URL that starts with http:// or https://, and has no password",
           [](const std::string& given) {
             const auto url = lower_case(given);
             return url.empty() || ((url.starts_with("http://") || url.starts_with("https://")) &&
                                    !url.ends_with("//") && url.find_first_of(" @") == url.npos);
           });
  result.may_hold_secret = true;
  return result;
}

field as::fraction(double& member) {
  return {.expected = "a number from 0 to 1",
          .read =
              [&member](const written& value) {
                const std::string_view text = value.text;
                const auto [end, error] = std::from_chars(text.begin(), text.end(), member);
                return error == std::errc{} && end == text.end() && member >= 0 && member <= 1;
              },
          .show =
              [&member] {
                std::array<char, 32> text{};
                return written{
                    .text = {text.begin(), std::to_chars(text.begin(), text.end(), member).ptr}};
              },
          .report = [&member] { return member; }};
}

} // namespace troupe
