#include "daemon/sites/host_table.hpp"

namespace troupe {

host_table::host_table(const settings& config) {
  for (std::size_t place = 0; const auto& site : config.served()) {
    for (const std::string_view host : site.hosts)
      by_name_.emplace(host.substr(host.starts_with('*') ? 1 : 0), place);
    ++place;
  }
}

std::optional<std::size_t> host_table::find(std::string_view host) const {
  constexpr std::size_t longest_name = 253;
  if (host.ends_with('.'))
    host.remove_suffix(1);
  if (host.size() > longest_name)
    host = "";
  for (;; host.remove_prefix(std::min(host.find('.', 1), host.size()))) {
    if (const auto found = by_name_.find(host); found != by_name_.end())
      return found->second;
    if (host.empty())
      return std::nullopt;
  }
}

} // namespace troupe
