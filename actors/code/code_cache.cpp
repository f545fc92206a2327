#include "actors/code/code_cache.hpp"

#include "actors/workers/worker.hpp"

#include <spdlog/spdlog.h>

#include <algorithm>

namespace troupe {
namespace {

constexpr auto longest_pause = 300s;

void retire(worker& whom) {
  whom.post_urgent([&whom] { whom.retire(retirement::stale); });
}

} // namespace

code_cache::use::use(code_cache& cache, worker* lasting) noexcept
    : cache_{cache}, lasting_{lasting}, began_while_emptying_{cache.now_ == phase::emptying} {
  ++cache_.readers_;
}

void code_cache::use::began(bool reads_cache) {
  reads_ = reads_cache;
  // Nothing can start to read a cache that waits to restart, so it has done so.
  if (reads_ && began_while_emptying_)
    cache_.refill();
  if (lasting_) {
    const std::scoped_lock lock{cache_.mutex_};
    cache_.lasting_[lasting_] = reads_;
    cache_.has_had_lasting_ = true;
    // It began while another thread was restarting the cache, too late for `refill` to see it.
    const bool missed_restart = cache_.now_ == phase::in_use && cache_.last_reset_ != instant{};
    if (reads_ ? cache_.now_ == phase::emptying : missed_restart)
      retire(*lasting_);
  }
  if (!reads_)
    cache_.reader_left();
}

code_cache::use::~use() {
  if (lasting_) {
    const std::scoped_lock lock{cache_.mutex_};
    cache_.lasting_.erase(lasting_);
  }
  if (reads_)
    cache_.reader_left();
}

void code_cache::report(const opcache_stats& now) {
  const std::scoped_lock lock{mutex_};
  report_ = now;
}

opcache_stats code_cache::last_report() const {
  const std::scoped_lock lock{mutex_};
  return report_;
}

void code_cache::reset_requested(const scheduler& at) {
  const std::scoped_lock lock{mutex_};
  if (!has_had_lasting_ || now_.exchange(phase::reset_due) == phase::reset_due)
    return;
  // An application that resets the cache as it boots, or overfills it, would never stop.
  const auto now = deadline_clock::now();
  const bool is_repeat = last_reset_ != instant{} && now < last_reset_ + 2 * pause_ + 30s;
  pause_ = is_repeat ? std::clamp(2 * pause_, 1s, longest_pause) : 0s;
  last_reset_ = std::max(now + 10ms, last_reset_ + pause_);
  spdlog::info("OPcache was reset or is full; replacing the workers in {} ms",
               std::chrono::ceil<std::chrono::milliseconds>(last_reset_ - now).count());
  at(last_reset_, [this] { empty(); });
}

void code_cache::empty() {
  ++readers_;
  {
    const std::scoped_lock lock{mutex_};
    now_ = phase::emptying;
    replace(true);
  }
  reader_left();
}

void code_cache::reader_left() {
  if (--readers_ == 0 && now_ == phase::emptying)
    refill();
}

void code_cache::refill() {
  const std::scoped_lock lock{mutex_};
  if (auto expected = phase::emptying; now_.compare_exchange_strong(expected, phase::in_use))
    replace(false);
}

void code_cache::replace(bool readers) const {
  for (const auto& [each, reads] : lasting_)
    if (reads == readers)
      retire(*each);
}

} // namespace troupe
