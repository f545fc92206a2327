/// Small readings of what people type. ASCII only, whatever the locale.
#pragma once

#include <cstddef>
#include <string>
#include <string_view>
#include <vector>

namespace troupe {

std::string lower_case(std::string_view text);

/// Without the white space at either end.
std::string_view trimmed(std::string_view text);

/// Removes from `rest` what it returns, and the separator.
std::string_view take_until(std::string_view& rest, char separator);

std::string joined(const std::vector<std::string>& items, std::string_view separator);

/// For an error message: in quotes, and cut short if it is long.
std::string in_quotes(std::string_view text);

/// How many characters must be added, removed or changed to turn one text into the other.
std::size_t edit_distance(std::string_view from, std::string_view to);

} // namespace troupe
