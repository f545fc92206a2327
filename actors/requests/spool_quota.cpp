#include "actors/requests/spool_quota.hpp"

#include <mutex>
#include <unordered_map>
#include <utility>

namespace troupe::spool_quota {

namespace {

struct accounts {
  std::mutex mutex;
  std::unordered_map<int, std::size_t> by_file;
  std::size_t total = 0;
};

accounts& all() {
  static accounts instance;
  return instance;
}

} // namespace

bool enter(const spool& body, std::size_t limit) {
  if (body.file() < 0)
    return true;
  const std::scoped_lock lock{all().mutex};
  all().total += body.size() - std::exchange(all().by_file[body.file()], body.size());
  return all().total <= limit;
}

void remove(int file) noexcept {
  const std::scoped_lock lock{all().mutex};
  if (const auto entry = all().by_file.extract(file))
    all().total -= entry.mapped();
}

} // namespace troupe::spool_quota
