#include "config/site_fields.hpp"

#include "config/network.hpp"
#include "config/quantity.hpp"
#include "config/text.hpp"

namespace troupe {

namespace fs = std::filesystem;

field as::networks(std::vector<std::string>& member) {
  return list(member, "addresses, networks such as 10.0.0.0/8, or private", [](std::string& item) {
    item = lower_case(item);
    return network_set{}.add(item);
  });
}

field as::proxies(std::vector<std::string>& member) {
  auto result = networks(member);
  result.report = [&member] { return !member.empty(); };
  return result;
}

field as::proxy_headers(std::vector<std::string>& member) {
  return list(
      member,
      "x-forwarded-for, x-forwarded-proto, x-forwarded-host, x-forwarded-port and forwarded",
      [](std::string& name) {
        name = lower_case(name);
        return name == "x-forwarded-for" || name == "x-forwarded-proto" ||
               name == "x-forwarded-host" || name == "x-forwarded-port" || name == "forwarded";
      });
}

field as::path_or_false(fs::path& member) {
  auto result = path(member);
  result.expected += ", or false";
  result.read = [&member, read_path = result.read](const written& value) {
    member.clear();
    return lower_case(value.text) == "false" || read_path(value);
  };
  result.show = [&member] { return written{.text = member.empty() ? "false" : member.native()}; };
  return result;
}

field as::paths(std::vector<fs::path>& member) {
  const auto texts = [&member] { return std::vector<std::string>(member.begin(), member.end()); };
  const auto read = [&member](const written& value) {
    member.clear();
    std::vector<std::string> items;
    return list(items, "",
                [&](const std::string& item) {
                  return path(member.emplace_back())
                      .read({.text = item, .directory = value.directory});
                })
        .read(value);
  };
  return {.expected = "a list of paths",
          .read = read,
          .show = [texts] { return written{.items = texts()}; },
          .report = texts,
          .takes_list = true};
}

field as::globs(std::vector<std::string>& member) {
  return list(member, "patterns such as /uploads/**, with no wildcard but *, ** and ?",
              [](std::string& item) {
                item = fs::path{'/' + item}.lexically_normal();
                item.erase(0, std::min(item.find_first_not_of('/'), item.size()) - 1);
                if (item.ends_with('/'))
                  item += "**";
                return item.find_first_of("[]{}\\") == std::string::npos;
              });
}

field as::host_names(std::vector<std::string>& member) {
  return list(member, "names such as example.com, *.example.com or *, in ASCII and with no port",
              [](std::string& item) {
                item = lower_case(item);
                if (item.ends_with('.'))
                  item.pop_back();
                if (item.starts_with('[') && item.ends_with(']'))
                  return parse_ip(item.substr(1, item.size() - 2)).has_value();
                const auto name = item.substr(item.starts_with("*.") ? 2 : 0);
                return item == "*" || (name.find_first_not_of("abcdefghijklmnopqrstuvwxyz0123456789"
                                                              "._-") == std::string::npos &&
                                       ('.' + name + '.').find("..") == std::string::npos);
              });
}

field as::origins(std::vector<std::string>& member) {
  return list(member, "origins such as https://example.com, or *", [](std::string& item) {
    item = lower_case(item);
    if (item.ends_with('/'))
      item.pop_back();
    const auto host = item.find("://");
    return item == "*" || (host != std::string::npos && item.size() > host + 3 &&
                           item.find_first_of("/*? ", host + 3) == std::string::npos);
  });
}

field as::folders_by_prefix(named_texts& member) {
  auto result = directives(member);
  result.expected = "a map such as {/protected: /srv/files}";
  result.read = [&member](const written& value) {
    member.clear();
    for (const auto& [prefix, text] : value.entries) {
      fs::path folder;
      if (!prefix.starts_with('/') ||
          !path(folder).read({.text = text, .directory = value.directory}))
        return false;
      member.emplace_back(prefix.substr(0, prefix.find_last_not_of('/') + 1), folder);
    }
    return value.text.empty();
  };
  result.show = [&member] {
    written shown;
    for (const auto& [prefix, folder] : member)
      shown.entries.emplace_back(prefix + '/', folder);
    return shown;
  };
  return result;
}

field as::status_or_script(std::string& member) {
  const auto read = [&member](const written& value) {
    member = value.text;
    if (const auto status = parse_count(member))
      return *status >= 400 && *status <= 599;
    return member.starts_with('/') && lower_case(member).ends_with(".php") &&
           member.find("/../") == std::string::npos;
  };
  return {.expected = "a status from 400 to 599, or a script such as /denied.php",
          .read = read,
          .show = [&member] { return written{.text = member}; },
          .report = [&member] { return member; }};
}

field as::cache_age(std::optional<std::chrono::milliseconds>& member) {
  using std::chrono::seconds;
  const auto read = [&member](const written& value) {
    constexpr std::string_view units = "smhdwy";
    constexpr std::uint64_t day = 86'400;
    constexpr std::array<std::uint64_t, 6> lengths{1, 60, 3600, day, 7 * day, 365 * day};
    auto text = lower_case(value.text);
    member.reset();
    if (text.empty() || text == "off")
      return true;
    std::uint64_t length = 1;
    if (const auto unit = units.find(text.back()); unit != std::string_view::npos) {
      length = lengths.at(unit);
      text.pop_back();
    }
    const auto number = parse_count(trimmed(text));
    if (!number || *number > 10 * lengths.back() / length)
      return false;
    member = seconds{*number * length};
    return true;
  };
  return {.expected = "a whole number of s, m, h, d, w or y, up to 10y, or off",
          .read = read,
          .show =
              [&member] {
                return written{.text = member ? std::to_string(*member / seconds{1}) + 's' : "off"};
              },
          .report =
              [&member] {
                return member ? plain_value{static_cast<std::uint64_t>(*member / seconds{1})}
                              : plain_value{nullptr};
              }};
}

} // namespace troupe
