/// Which site answers to a host name: the one that has it exactly, else the one with the longest
/// wildcard, else the one that has `*`.
/// Thread: any; not changed once made.
/// Lifetime: the settings outlive it.
#pragma once

#include "config/settings.hpp"

#include <optional>
#include <string_view>
#include <unordered_map>

namespace troupe {

class host_table {
public:
  explicit host_table(const settings& config);

  /// Its place in `settings::served`. `host` is in lower case.
  [[nodiscard]] std::optional<std::size_t> find(std::string_view host) const;

private:
  /// `*.example.com` is kept as `.example.com`, and `*` as nothing.
  std::unordered_map<std::string_view, std::size_t> by_name_;
};

} // namespace troupe
