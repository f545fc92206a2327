/// Every setting, declared once. The loader, `troupe check`, `/config` and the manual's reference
/// all come from these rows. To add a setting, give it a member and a row, and run `make docs`.
/// Lifetime: the rows refer to the `settings` that they were made for.
#pragma once

#include "config/field.hpp"
#include "config/settings.hpp"

#include <string>
#include <vector>

namespace troupe {

struct setting {
  /// `section.name`, as in the YAML file.
  std::string key;
  /// Empty if only the file can set it.
  std::string variable;
  field type;
  /// As it would be written in the file.
  std::string default_text;
  /// Markdown.
  std::string meaning;

  [[nodiscard]] std::string section() const { return key.substr(0, key.find('.')); }
  [[nodiscard]] std::string name() const { return key.substr(key.find('.') + 1); }
};

/// In the order that they are read, with each section's rows together.
std::vector<setting> settings_table(settings& config);

/// The rows of one entry under `executors`, which has its name already. The first is its type.
std::vector<setting> executor_table(executor_settings& pool);

} // namespace troupe
