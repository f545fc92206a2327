#include "config/field.hpp"

#include "config/quantity.hpp"
#include "config/text.hpp"

#include <arpa/inet.h>

#include <algorithm>
#include <optional>
#include <sstream>

namespace troupe {
namespace {

namespace fs = std::filesystem;
using std::chrono::milliseconds;

constexpr auto address_forms = "HOST:PORT, [IPV6]:PORT, unix:PATH or PORT (0 to 65535)";

template <class Member>
bool store(Member& member, std::optional<std::uint64_t> value, std::uint64_t least,
           std::uint64_t most) {
  if (!value || *value < least || *value > most)
    return false;
  member = static_cast<Member>(*value);
  return true;
}

/// A member that is text, or a path. When it is empty, `/config` says null.
template <class Member>
field textual(Member& member, const std::string& expected, auto read) {
  return {.expected = expected,
          .read = std::move(read),
          .show = [&member] { return written{.text = member}; },
          .report =
              [&member] {
                return member.empty() ? plain_value{nullptr} : plain_value{std::string{member}};
              }};
}

bool is_host(const std::string& host) {
  in6_addr ignored{};
  if (host.starts_with('[') && host.ends_with(']'))
    return inet_pton(AF_INET6, host.substr(1, host.size() - 2).c_str(), &ignored) == 1;
  if (host.find_first_not_of("0123456789.") == std::string::npos)
    return inet_pton(AF_INET, host.c_str(), &ignored) == 1;
  return host.find_first_not_of("abcdefghijklmnopqrstuvwxyz0123456789.-") == std::string::npos;
}

/// Symbolic links are kept, except that only the disk knows where `..` leads after one.
fs::path resolve(const fs::path& base, const std::string& text) {
  auto path = base / text;
  if (std::ranges::count(path, fs::path{".."}) > 0) {
    std::error_code error;
    if (auto real = fs::weakly_canonical(path, error); !error)
      path = std::move(real);
  }
  path = path.lexically_normal();
  return path.has_filename() ? path : path.parent_path();
}

bool read_address(std::string& member, const written& value) {
  const std::string_view text = value.text;
  if (const std::string prefix = "unix:"; text.starts_with(prefix)) {
    member = prefix + resolve(value.directory, value.text.substr(prefix.size())).string();
    return text != prefix;
  }
  const auto colon = text.rfind(':');
  const auto host = colon == std::string::npos ? "127.0.0.1" : lower_case(text.substr(0, colon));
  const auto port = parse_count(text.substr(colon + 1));
  if (!is_host(host) || !port || *port > UINT16_MAX)
    return false;
  member = host + ':' + std::to_string(*port);
  return true;
}

std::vector<std::string> items_of(const written& value) {
  auto items = value.items;
  std::istringstream text{value.text};
  for (std::string item; std::getline(text, item, ',');)
    items.emplace_back(trimmed(item));
  std::erase(items, "");
  return items;
}

} // namespace

field as::flag(bool& member) {
  return {.expected = "true or false",
          .read =
              [&member](const written& value) {
                const auto word = lower_case(value.text);
                member = word == "true" || word == "on" || word == "yes" || word == "1";
                return member || word == "false" || word == "off" || word == "no" || word == "0";
              },
          .show = [&member] { return written{.text = member ? "true" : "false"}; },
          .report = [&member] { return member; }};
}

field as::text(std::string& member, const std::string& expected,
               const std::function<bool(std::string&)>& accepts) {
  return textual(member, expected,
                 [&member, accepts](const written& value) { return accepts(member = value.text); });
}

field as::secret(std::string& member) {
  auto result = unreported(text(member, "text", [](const std::string& /*any*/) { return true; }));
  result.may_hold_secret = result.is_secret = true;
  return result;
}

field as::choice(std::string& member, const std::vector<std::string>& names) {
  std::string expected;
  for (const auto& name : names)
    expected.append(expected.empty() ? "one of " : ", ").append(name);
  return textual(member, expected, [&member, names](const written& value) {
    member = lower_case(value.text);
    return std::ranges::count(names, member) > 0;
  });
}

field as::count(std::size_t& member, std::size_t least, std::size_t most) {
  return {.expected = "a number from " + std::to_string(least) + " to " + std::to_string(most),
          .read =
              [=, &member](const written& value) {
                return store(member, parse_count(value.text), least, most);
              },
          .show = [&member] { return written{.text = std::to_string(member)}; },
          .report = [&member] { return std::uint64_t{member}; }};
}

field as::count_or_auto(std::size_t& member, std::size_t most,
                        const std::function<std::size_t()>& automatic) {
  auto result = count(member, 1, most);
  result.expected += ", or auto";
  result.read = [=, &member, read_number = result.read](const written& value) {
    if (value.text != "0" && lower_case(value.text) != "auto")
      return read_number(value);
    member = std::min(automatic(), most);
    return true;
  };
  return result;
}

field as::size(std::size_t& member, std::size_t least, std::size_t most) {
  return {.expected = "a size from " + format_size(least) + " to " + format_size(most),
          .read =
              [=, &member](const written& value) {
                return store(member, parse_size(value.text), least, most);
              },
          .show = [&member] { return written{.text = format_size(member)}; },
          .report = [&member] { return std::uint64_t{member}; }};
}

field as::duration(milliseconds& member, milliseconds least, milliseconds variable_unit) {
  static constexpr milliseconds most = std::chrono::days{1};
  const auto read = [=, &member](const written& value) {
    auto amount = parse_duration(value.text);
    if (!amount && value.in_variable)
      amount = parse_duration(value.text + (variable_unit == milliseconds{1} ? "ms" : "s"));
    return store(member, amount, least.count(), most.count());
  };
  const auto report = [=, &member]() -> plain_value {
    if (member % variable_unit == milliseconds::zero())
      return static_cast<std::uint64_t>(member / variable_unit);
    return std::chrono::duration<double>{member} / variable_unit;
  };
  return {.expected = "a time such as 10s, from " + format_duration(least.count()) + " to " +
                      format_duration(most.count()),
          .read = read,
          .show = [&member] { return written{.text = format_duration(member.count())}; },
          .report = report};
}

field as::address(std::string& member) {
  return textual(member, address_forms,
                 [&member](const written& value) { return read_address(member, value); });
}

field as::addresses(std::vector<listen_address>& member) {
  const auto read = [&member](const written& value) {
    member.clear();
    // In the file, a comma may be part of a socket's path.
    for (auto text :
         value.in_variable || value.text.empty() ? items_of(value) : std::vector{value.text}) {
      auto& each = member.emplace_back();
      for (const std::string scheme : {"http", "https"})
        if (each.scheme.empty() && lower_case(text).starts_with(scheme + "://")) {
          each.scheme = scheme;
          text.erase(0, text.find("://") + 3);
        }
      if (!read_address(each.address, {.text = text, .directory = value.directory}))
        return false;
    }
    return !member.empty();
  };
  const auto show = [&member] {
    written shown;
    for (auto [address, scheme] : member)
      shown.items.push_back(scheme.empty() ? address : scheme.append("://").append(address));
    return shown.items.size() == 1 ? written{.text = shown.items.front()} : shown;
  };
  return {.expected = address_forms,
          .read = read,
          .show = show,
          .report = [show] { return show().text + joined(show().items, ","); },
          .takes_list = true};
}

field as::address_or_off(std::string& member) {
  auto result = address(member);
  result.expected += ", or off";
  result.read = [&member](const written& value) {
    member.clear();
    bool on = true;
    return read_address(member, value) || (flag(on).read(value) && !on);
  };
  result.show = [&member] { return written{.text = member.empty() ? "off" : member}; };
  return result;
}

field as::path(fs::path& member) {
  return textual(member, "a path", [&member](const written& value) {
    member = resolve(value.directory, value.text);
    return !value.text.empty();
  });
}

field as::optional_path(fs::path& member) {
  return textual(member, "a path", [&member](const written& value) {
    member = value.text.empty() ? fs::path{} : resolve(value.directory, value.text);
    return true;
  });
}

field as::optional_path(fs::path& member, const fs::path& base) {
  return textual(member, "a path", [&member, &base](const written& value) {
    member = value.text.empty() ? fs::path{} : resolve(base, value.text);
    return true;
  });
}

field as::list(std::vector<std::string>& member, const std::string& each,
               const std::function<bool(std::string&)>& accepts) {
  return {.expected = "a list of " + each,
          .read =
              [&member, accepts](const written& value) {
                member = items_of(value);
                return std::all_of(member.begin(), member.end(), accepts);
              },
          .show = [&member] { return written{.items = member}; },
          .report = [&member] { return member; },
          .takes_list = true};
}

field as::directives(named_texts& member) {
  return {.expected = "a map of names to values",
          .read =
              [&member](const written& value) {
                member = value.entries;
                return value.text.empty();
              },
          .show = [&member] { return written{.entries = member}; },
          // They can hold passwords, so `/config` does not get them.
          .report = {},
          .takes_map = true};
}

field as::unreported(field inner) {
  inner.report = {};
  return inner;
}

field as::reported_as_text(field inner) {
  inner.report = [show = inner.show] { return show().text; };
  return inner;
}

} // namespace troupe
