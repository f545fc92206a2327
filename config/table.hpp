/// Every setting, declared once. The loader, `troupe check`, `/config` and the manual's reference
/// all come from these rows. To add a setting, give it a member and a row, and run `make docs`.
/// Lifetime: the rows refer to the `settings` that they were made for.
#pragma once

#include "config/field.hpp"
#include "config/settings.hpp"

#include <string>
#include <vector>

namespace troupe {

/// Whether each site may have a value of its own.
enum class scope : std::uint8_t { site, daemon };

struct setting {
  /// `section.name`, or only a name, as in the YAML file.
  std::string key;
  /// Empty if only the file can set it.
  std::string variable;
  field type;
  /// As it would be written in the file.
  std::string default_text;
  /// Markdown.
  std::string meaning;
  scope reach = scope::site;

  /// Empty for a key that is in none.
  [[nodiscard]] std::string section() const {
    const auto dot = key.find('.');
    return key.substr(0, dot == std::string::npos ? 0 : dot);
  }
  [[nodiscard]] std::string name() const { return key.substr(key.find('.') + 1); }
};

/// The key of a list's entry: `rules[2]`.
inline std::string item_key(std::string_view list, const std::string& place) {
  return std::string{list} + '[' + place + ']';
}

/// In the order that they are read, with each section's rows together.
std::vector<setting> settings_table(settings& config);

/// Gives the rows of one entry of a list or a map, whose keys start with `key`.
template <class Item>
using table_of = std::vector<setting> (*)(Item& item, const std::string& key);

/// The first is its type.
std::vector<setting> executor_table(executor_settings& pool, const std::string& key);

} // namespace troupe
