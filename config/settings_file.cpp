#include "config/settings_file.hpp"

#include "config/background.hpp"
#include "config/rules.hpp"
#include "config/settings_error.hpp"
#include "config/stores.hpp"
#include "config/text.hpp"
#include "config/yaml_document.hpp"

#include <algorithm>

namespace troupe {
namespace {

namespace fs = std::filesystem;
using map_entry = std::pair<YAML::Node, YAML::Node>;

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
  for (const auto& nested :
       std::vector<std::string>{"executors", std::string{stores_key}, "rules", "sites", "queues",
                                "schedules", "services", jobs_redis_key})
    consider(nested, edit_distance(typed, nested));
  for (const auto& row : table) {
    if (!row.section().empty())
      consider(row.section(), edit_distance(typed, row.section()));
    consider(row.key, edit_distance(typed, row.key));
    consider(row.key, edit_distance(name, row.name()) + 1);
    if (name == lower_case(row.variable))
      consider(row.key, 1);
  }
  return best;
}

std::string text_of(const YAML::Node& node, const std::string& origin, const std::string& expected,
                    bool takes_lines = false) {
  if (node.IsNull())
    return {};
  if (!node.IsScalar())
    throw settings_error{origin, "expected " + expected + ", got " + describe(node)};
  if (node.Tag().size() > 1 && node.Tag().starts_with('!'))
    throw settings_error{origin, "unknown tag " + in_quotes(node.Tag()) +
                                     "; put a value that starts with ! in quotes"};
  if (takes_lines)
    return node.Scalar();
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

  written_settings read(const YAML::Node& root, const std::string& origin) && {
    read_section(root, "", origin);
    return {std::move(values_), origin, std::move(sites_)};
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
      if (read_nested(key, entry))
        continue;
      if (key == "sites")
        throw settings_error{place, "a site cannot have sites"};
      const auto row = std::ranges::find(table_, key, &setting::key);
      if (row == table_.end() &&
          (key.empty() || std::ranges::count(table_, key, &setting::section) == 0))
        throw settings_error{place, "unknown key " + in_quotes(key) + "; did you mean " +
                                        in_quotes(nearest(key, table_)) + '?'};
      const auto origin = claim(key, entry.first);
      if (is_site_ && row != table_.end() && row->reach == scope::daemon)
        throw settings_error{origin, "this holds for all sites, so set it at the top level"};
      if (row == table_.end())
        read_section(entry.second, key + '.', origin);
      else
        values_[key] = read_value(*row, entry.second, origin);
    }
  }

  /// False unless `key` holds entries that have rows of their own.
  bool read_nested(const std::string& key, const map_entry& given) {
    if (key == "executors")
      read_map<executor_settings>(key, given, executor_table);
    else if (key == "queues")
      read_map<queue_settings>(key, given, queue_table);
    else if (key == stores_key)
      read_list<store_settings>(key, given, store_table, "each with a match and a url");
    else if (key == "rules")
      read_list<rule_settings>(key, given, rule_table, "such as {path: /old, redirect: /new}");
    else if (key == "schedules")
      read_list<schedule_settings>(key, given, schedule_table, "such as {every: 1m, call: tidy}");
    else if (key == "services")
      read_list<service_settings>(key, given, service_table, "such as {script: consumer.php}");
    else if (key == jobs_redis_key)
      read_redis(key, given);
    else if (key == "sites" && !is_site_)
      read_sites(given.second, claim(key, given.first));
    else
      return false;
    return true;
  }

  template <class Item>
  void read_item(const std::string& key, const YAML::Node& node, const std::string& origin,
                 table_of<Item> rows_for) {
    Item item;
    const auto rows = rows_for(item, key);
    file_reader inner{file_, rows};
    inner.read_section(node, key + '.', origin);
    values_.merge(inner.values_);
  }

  template <class Item>
  void read_map(const std::string& key, const map_entry& given, table_of<Item> rows_for) {
    const auto at = claim(key, given.first);
    if (!given.second.IsMap() && !given.second.IsNull())
      throw settings_error{at,
                           "expected a map of names to " + key + ", got " + describe(given.second)};
    for (const auto& entry : given.second) {
      const auto name = text_of(entry.first, at, "a name");
      if (name.empty())
        throw settings_error{at, "expected a name for each " + key.substr(0, key.size() - 1)};
      const auto own_key = std::string{key}.append(".").append(name);
      const auto origin = claim(own_key, entry.first);
      read_item(own_key, entry.second, origin, rows_for);
      values_[key].entries.emplace_back(name, origin);
    }
  }

  void read_redis(const std::string& key, const map_entry& given) {
    const auto origin = values_[key].origin = claim(key, given.first);
    if (!given.second.IsMap())
      throw settings_error{origin, "expected a map such as {url: redis://127.0.0.1}"};
    read_item<store_settings>(key, given.second, origin, jobs_redis_table);
  }

  // Its errors do not repeat what they found, which could be a url with a password.
  template <class Item>
  void read_list(const std::string& name, const map_entry& given, table_of<Item> rows_for,
                 const std::string& shape) {
    const auto& list = given.second;
    const auto expected = "expected a list of entries, " + shape;
    if (const auto at = claim(name, given.first); !list.IsSequence() && !list.IsNull())
      throw settings_error{at, expected};
    auto& entries = values_[name].entries;
    for (const auto& entry : list) {
      const auto key = item_key(name, std::to_string(entries.size() + 1));
      const auto origin = claim(key, entry);
      if (!entry.IsMap())
        throw settings_error{origin, expected};
      read_item(key, entry, origin, rows_for);
      entries.emplace_back(key, origin);
    }
  }

  void read_sites(const YAML::Node& list, const std::string& at) {
    constexpr std::size_t most = 100;
    if (!list.IsSequence() || list.size() == 0 || list.size() > most)
      throw settings_error{at, "expected a list of 1 to 100 sites, each with its hosts"};
    for (const auto& entry : list) {
      file_reader inner{file_, table_};
      inner.is_site_ = true;
      const auto origin = claim(item_key("sites", std::to_string(sites_.size() + 1)), entry);
      sites_.push_back(std::move(inner).read(entry, origin));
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
    else if (row.type.takes_lines)
      value.text = text_of(node, origin, row.type.expected, /*takes_lines=*/true);
    else
      value.text = trimmed(text_of(node, origin, row.type.expected));
    return value;
  }

  /// Values stay text, whatever YAML would make of them. A list repeats its name, which is how
  /// php.ini loads several extensions.
  named_texts read_entries(const std::string& key, const YAML::Node& map) {
    const auto name_letters = std::string{"abcdefghijklmnopqrstuvwxyz0123456789_.-"} +
                              (key.starts_with("php.") ? "" : "/");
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
  std::vector<written_settings> sites_;
  bool is_site_ = false;
};

} // namespace

const written* written_settings::find(std::string_view key) const {
  const auto found = values.find(std::string{key});
  return found == values.end() ? nullptr : &found->second;
}

named_texts written_settings::entries_of(std::string_view key) const {
  const auto* found = find(key);
  return found ? found->entries : named_texts{};
}

written_settings read_settings_file(const fs::path& file, const fs::path& text_in,
                                    const std::vector<setting>& table) {
  return read_settings_text(file, read_yaml_text(text_in), table);
}

written_settings read_settings_text(const fs::path& file, const std::string& text,
                                    const std::vector<setting>& table) {
  const auto root = parse_yaml_document(text, file);
  return file_reader{file, table}.read(root, place_in(file, root.Mark()));
}

} // namespace troupe
