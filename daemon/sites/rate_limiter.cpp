#include "daemon/sites/rate_limiter.hpp"

#include <algorithm>

namespace troupe {

std::optional<rate_limiter::clock::duration> rate_limiter::count(ip_address client,
                                                                 std::size_t limit,
                                                                 clock::duration length,
                                                                 clock::time_point now) {
  if (!is_ipv4(client))
    std::fill(client.begin() + 8, client.end(), 0);
  const auto forget_oldest = [this] {
    windows_.erase(oldest_first_.front());
    oldest_first_.pop_front();
  };

  const std::scoped_lock lock{mutex_};
  while (!oldest_first_.empty() && oldest_first_.front()->second.opened + length <= now)
    forget_oldest();
  const auto [entry, is_new] = windows_.try_emplace(client, window{.opened = now});
  if (is_new)
    oldest_first_.push_back(entry);
  if (windows_.size() > most_addresses)
    forget_oldest();
  if (++entry->second.requests <= limit)
    return std::nullopt;
  return entry->second.opened + length - now;
}

} // namespace troupe
