/// Gets OPcache through a reset. It can start afresh only when no engine request reads it, and
/// worker scripts and async workers never end theirs. So those that read it are replaced, and once
/// it has restarted, so are those that booted without it meanwhile. No work waits for any of this.
/// Thread: any.
#pragma once

#include "actors/core/clock.hpp"
#include "actors/workers/stats.hpp"

#include <atomic>
#include <cstdint>
#include <functional>
#include <map>
#include <mutex>

namespace troupe {

class worker;

class code_cache {
public:
  using scheduler = std::function<void(instant, std::function<void()>)>;

  /// One engine request. It counts as a reader until `began` says otherwise.
  class use {
  public:
    /// `lasting` is the worker, if the engine request is for its whole life.
    use(code_cache& cache, worker* lasting) noexcept;
    use(const use&) = delete;
    use& operator=(const use&) = delete;
    ~use();

    void began(bool reads_cache);

  private:
    code_cache& cache_;
    worker* lasting_;
    bool began_while_emptying_;
    bool reads_ = true;
  };

  /// Only a PHP thread can read OPcache's figures, and a scrape must not wait for one. So a thread
  /// reports them between requests, when it finds that they are wanted.
  void ask_for_report() noexcept { report_wanted_ = true; }
  [[nodiscard]] bool take_order_for_report() noexcept {
    return report_wanted_.load(std::memory_order_relaxed) && report_wanted_.exchange(false);
  }
  void report(const opcache_stats& now);
  [[nodiscard]] opcache_stats last_report() const;

  /// By `opcache_reset()`, or because the cache is full.
  void reset_requested(const scheduler& at);

private:
  enum class phase : std::uint8_t { in_use, reset_due, emptying };

  void reader_left();
  void empty();
  void refill();
  void replace(bool readers) const;

  std::atomic<phase> now_ = phase::in_use;
  std::atomic<std::size_t> readers_ = 0;

  std::atomic<bool> report_wanted_ = true;

  mutable std::mutex mutex_;
  opcache_stats report_;
  /// Whether each reads the cache.
  std::map<worker*, bool> lasting_;
  bool has_had_lasting_ = false;
  instant last_reset_{};
  std::chrono::seconds pause_{};
};

} // namespace troupe
