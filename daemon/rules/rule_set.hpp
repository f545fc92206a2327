/// A site's rules. It works out what they say of a request, and does none of it.
/// Thread: any; not changed once made.
/// Lifetime: the settings outlive it.
#pragma once

#include "actors/requests/exchange.hpp"
#include "config/settings.hpp"
#include "daemon/files/router.hpp"
#include "daemon/proxy/proxy.hpp"
#include "daemon/rules/password_file.hpp"
#include "daemon/rules/pattern.hpp"
#include "daemon/rules/target.hpp"

#include <memory>
#include <optional>
#include <string>
#include <vector>

namespace troupe {

struct rule {
  /// Throws `settings_error`.
  explicit rule(const rule_settings& settings);

  /// It keeps clients out, so it must hold for every name of what it matches.
  [[nodiscard]] bool guards() const noexcept { return given.deny != 0 || users; }
  [[nodiscard]] bool answers() const noexcept {
    return given.deny != 0 || given.respond || !given.redirect.empty() || !given.proxy.empty();
  }

  const rule_settings& given;
  std::optional<pattern> path{};
  std::vector<pattern> header_values{};
  /// Of `rewrite` or `redirect`, or the path in `proxy`.
  std::optional<target> leads_to{};
  std::unique_ptr<password_file> users{};
  upstream server{};
};

struct ruling {
  /// In order. The last may be one that `answers`.
  std::vector<const rule*> matched{};
  /// Encoded, after any rewrites.
  std::string path{};
  std::string query{};
  /// Where a redirect leads, or what a proxy asks for.
  std::string location{};
  bool is_malformed = false;

  [[nodiscard]] const rule* answering() const noexcept {
    return !matched.empty() && matched.back()->answers() ? matched.back() : nullptr;
  }

  /// Where `path` leads. What the settings deny stays denied, whatever a rule has made of it.
  [[nodiscard]] route destination(const http_request& request, const router& files) const;
};

class rule_set {
public:
  explicit rule_set(const std::vector<rule_settings>& given) : rules_(given.begin(), given.end()) {}

  [[nodiscard]] bool empty() const noexcept { return rules_.empty(); }
  [[nodiscard]] bool has_passwords() const noexcept;
  [[nodiscard]] ruling apply(const http_request& request, const router& files) const;

private:
  std::vector<rule> rules_;
};

} // namespace troupe
