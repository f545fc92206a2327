#include "config/settings_file.hpp"

#include "config/settings_error.hpp"
#include "config/stores.hpp"
#include "config/text.hpp"
#include "config/yaml_document.hpp"

#include <algorithm>

namespace troupe {
namespace {

namespace fs = std::filesystem;

std::string describe(const YAML::Node& node) {
  if (node.IsScalar())
    return in_quotes(node.Scalar());
  if (node.IsNull())
    return "nothing";
  return node.IsMap() ? "a map" : "a list";
}

/// The key or section that a mistyped one most likely meant. A right name in the wrong section
/// counts as near, and so does a variable's name.
std::string nearest(const std::string& key, const std::vector<setting>& table) {
  const auto typed = key.substr(0, 100);
  const auto name = typed.substr(typed.rfind('.') + 1);
  std::string best;
  auto least = std::string::npos;
  const auto consider = [&](const std::string& candidate, std::size_t distance) {
    if (distance < least) {
      best = candidate;
      least = distance;
    }
  };
  for (const auto& nested : {std::string{"executors"}, std::string{stores_key}})
    consider(nested, edit_distance(typed, nested));
  for (const auto& row : table) {
    consider(row.section(), edit_distance(typed, row.section()));
    consider(row.key, edit_distance(typed, row.key));
    consider(row.key, edit_distance(name, row.name()) + 1);
    if (name == lower_case(row.variable))
      consider(row.key, 1);
  }
  return best;
}

std::string text_of(const YAML::Node& node, const std::string& origin,
                    const std::string& expected) {
  if (node.IsNull())
    return {};
  if (!node.IsScalar())
    throw settings_error{origin, "expected " + expected + ", got " + describe(node)};
  if (node.Tag().size() > 1 && node.Tag().starts_with('!'))
    throw settings_error{origin, "unknown tag " + in_quotes(node.Tag()) +
                                     "; put a value that starts with ! in quotes"};
  // A block scalar ends with a line break that nobody means.
  auto text = node.Scalar();
  if (text.ends_with('\n'))
    text.pop_back();
  if (std::ranges::any_of(text, [](unsigned char byte) { return byte < ' ' && byte != '\t'; }))
    throw settings_error{origin, "expected one line of text, got " + in_quotes(text)};
  return text;
}

class file_reader {
public:
  file_reader(fs::path file, const std::vector<setting>& table)
      : file_{std::move(file)}, table_{table} {}

  std::map<std::string, written> read(const fs::path& text_in) && {
    const auto root = read_yaml_document(text_in);
    read_section(root, "", place_in(file_, root.Mark()));
    return std::move(values_);
  }

private:
  void read_section(const YAML::Node& section, const std::string& prefix, const std::string& at) {
    if (!section.IsMap() && !section.IsNull())
      throw settings_error{at, "expected lines of \"key: value\", got " + describe(section)};
    for (const auto& entry : section) {
      const auto place = place_in(file_, entry.first.Mark());
      const auto key = prefix + lower_case(text_of(entry.first, place, "a key"));
      // What follows the colon may be a password.
      if (const auto colon = key.find(':'); colon != std::string::npos)
        throw settings_error{place,
                             "expected a space after " + in_quotes(key.substr(0, colon + 1))};
      if (key == "executors") {
        read_executors(entry.second, claim(key, entry.first));
        continue;
      }
      if (key == stores_key) {
        read_stores(entry.second, claim(key, entry.first));
        continue;
      }
      const auto row = std::ranges::find(table_, key, &setting::key);
      if (row == table_.end() && std::ranges::count(table_, key, &setting::section) == 0)
        throw settings_error{place, "unknown key " + in_quotes(key) + "; did you mean " +
                                        in_quotes(nearest(key, table_)) + '?'};
      const auto origin = claim(key, entry.first);
      if (row == table_.end())
        read_section(entry.second, key + '.', origin);
      else
        values_[key] = read_value(*row, entry.second, origin);
    }
  }

  void read_executors(const YAML::Node& section, const std::string& at) {
    if (!section.IsMap() && !section.IsNull())
      throw settings_error{at, "expected a map of names to executors, got " + describe(section)};
    for (const auto& entry : section) {
      executor_settings pool;
      pool.name = text_of(entry.first, at, "a name");
      if (pool.name.empty())
        throw settings_error{at, "expected a name for each executor"};
      const auto key = "executors." + pool.name;
      const auto origin = claim(key, entry.first);
      const auto rows = executor_table(pool);
      file_reader inner{file_, rows};
      inner.read_section(entry.second, key + '.', origin);
      values_.merge(inner.values_);
      values_["executors"].entries.emplace_back(pool.name, origin);
    }
  }

  // Its errors do not repeat what they found, which could be a url with a password.
  void read_stores(const YAML::Node& list, const std::string& at) {
    constexpr const char* expected = "expected a list of entries, each with a match and a url";
    if (!list.IsSequence() && !list.IsNull())
      throw settings_error{at, expected};
    auto& entries = values_[std::string{stores_key}].entries;
    for (const auto& entry : list) {
      const auto key = store_key(std::to_string(entries.size() + 1));
      const auto origin = claim(key, entry);
      if (!entry.IsMap())
        throw settings_error{origin, expected};
      store_settings store;
      const auto rows = store_table(store, key);
      file_reader inner{file_, rows};
      inner.read_section(entry, key + '.', origin);
      values_.merge(inner.values_);
      entries.emplace_back(key, origin);
    }
  }

  written read_value(const setting& row, const YAML::Node& node, const std::string& origin) {
    try {
      return read_openly(row, node, origin);
    } catch (const settings_error&) {
      if (!row.type.may_hold_secret)
        throw;
      throw settings_error{origin, "expected one line of text, in quotes"};
    }
  }

  written read_openly(const setting& row, const YAML::Node& node, const std::string& origin) {
    written value{.directory = fs::absolute(file_).parent_path(), .origin = origin};
    if (row.type.takes_map && node.IsMap())
      value.entries = read_entries(row.key, node);
    else if (row.type.takes_list && node.IsSequence())
      for (const auto& item : node)
        value.items.emplace_back(trimmed(text_of(item, origin, "one value in each item")));
    else
      value.text = trimmed(text_of(node, origin, row.type.expected));
    return value;
  }

  /// Values stay text, whatever YAML would make of them. A list repeats its name, which is how
  /// php.ini loads several extensions.
  named_texts read_entries(const std::string& key, const YAML::Node& map) {
    constexpr std::string_view name_letters = "abcdefghijklmnopqrstuvwxyz0123456789_.-";
    named_texts entries;
    for (const auto& entry : map) {
      const auto place = place_in(file_, entry.first.Mark()).append(": ").append(key);
      const auto name = text_of(entry.first, place, "a name");
      if (name.empty() || lower_case(name).find_first_not_of(name_letters) != std::string::npos)
        throw settings_error{place, "expected \"name: value\", got the name " + in_quotes(name)};

      const auto origin = claim(std::string{key}.append(".").append(name), entry.first);
      if (entry.second.IsSequence() && (name == "extension" || name == "zend_extension")) {
        for (const auto& item : entry.second)
          entries.emplace_back(name, text_of(item, origin, "an extension"));
      } else {
        entries.emplace_back(name, text_of(entry.second, origin, "one value"));
        // PHP would stop reading a number or an expression there, and say nothing.
        if (entries.back().second.find("\u00a0") != std::string::npos)
          throw settings_error{origin, "the value has a no-break space (U+00A0)"};
      }
    }
    return entries;
  }

  /// Refuses a key's second use, and returns the origin of its first.
  std::string claim(const std::string& key, const YAML::Node& at) {
    auto origin = place_in(file_, at.Mark()) + ": " + key;
    const auto [first, is_new] = lines_.emplace(key, at.Mark().line + 1);
    if (!is_new)
      throw settings_error{origin, "already set on line " + std::to_string(first->second)};
    return origin;
  }

  fs::path file_;
  const std::vector<setting>& table_;
  std::map<std::string, int> lines_;
  std::map<std::string, written> values_;
};

} // namespace

std::map<std::string, written> read_settings_file(const fs::path& file, const fs::path& text_in,
                                                  const std::vector<setting>& table) {
  return file_reader{file, table}.read(text_in);
}

} // namespace troupe
