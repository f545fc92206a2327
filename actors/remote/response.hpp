/// What Redis answered to one command. It is not trusted: any field may be missing or odd.
#pragma once

#include <charconv>
#include <cstddef>
#include <functional>
#include <optional>
#include <string>
#include <vector>

namespace troupe::remote {

using words = std::vector<std::string>;

struct response {
  /// An array's elements, or else the one reply. Numbers come as text.
  std::vector<std::optional<std::string>> fields{};
  /// Empty if the command worked.
  std::string failure{};

  [[nodiscard]] std::optional<std::string> take(std::size_t index) noexcept {
    return index < fields.size() ? std::move(fields[index]) : std::nullopt;
  }

  /// Zero for anything but a count.
  [[nodiscard]] std::size_t number(std::size_t index) const noexcept {
    std::size_t count = 0;
    if (index < fields.size())
      if (const auto& text = fields[index])
        std::from_chars(text->data(), text->data() + text->size(), count);
    return count;
  }
};

/// Called exactly once, on the store's thread, and never from within the call that took it.
using response_handler = std::function<void(response)>;

} // namespace troupe::remote
