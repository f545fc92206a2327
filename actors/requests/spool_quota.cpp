#include "actors/requests/spool_quota.hpp"

#include <mutex>
#include <unordered_map>
#include <utility>

namespace troupe::spool_quota {

namespace {

struct accounts {
  std::mutex mutex;
  std::unordered_map<int, std::pair<const http_settings*, std::size_t>> by_file;
  std::unordered_map<const http_settings*, std::size_t> by_site;
};

accounts& all() {
  static accounts instance;
  return instance;
}

} // namespace

bool enter(const spool& body, const http_settings& site) {
  if (body.file() < 0)
    return true;
  const std::scoped_lock lock{all().mutex};
  const auto before = std::exchange(all().by_file[body.file()], {&site, body.size()}).second;
  return (all().by_site[&site] += body.size() - before) <= site.spool_max_bytes;
}

void remove(int file) noexcept {
  const std::scoped_lock lock{all().mutex};
  if (const auto entry = all().by_file.extract(file))
    all().by_site[entry.mapped().first] -= entry.mapped().second;
}

} // namespace troupe::spool_quota
