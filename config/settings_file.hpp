/// Reads the YAML file against the table. It checks keys and shapes; the fields check the values.
#pragma once

#include "config/table.hpp"

#include <filesystem>
#include <map>
#include <string>
#include <vector>

namespace troupe {

/// The top level of the file, or one of its sites.
struct written_settings {
  /// By key. The entries of `executors` are each name, and where it stands; those of a list, such
  /// as `rules`, are each key.
  std::map<std::string, written> values{};
  /// Where a site stands.
  std::string origin{};
  std::vector<written_settings> sites{};

  /// Null if it is not given.
  [[nodiscard]] const written* find(std::string_view key) const;
  [[nodiscard]] named_texts entries_of(std::string_view key) const;
};

/// For both, `file` gives only the name and the directory. They throw `settings_error`.
written_settings read_settings_file(const std::filesystem::path& file,
                                    const std::filesystem::path& text_in,
                                    const std::vector<setting>& table);
written_settings read_settings_text(const std::filesystem::path& file, const std::string& text,
                                    const std::vector<setting>& table);

} // namespace troupe
