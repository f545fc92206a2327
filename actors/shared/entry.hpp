/// What every Shared object is, whatever its type. A PHP object is only a handle on one.
/// Thread: any. Nothing here waits for a PHP thread, so a scrape may read it all.
/// Lifetime: `registry::make` makes it, and it ends with its last handle, on that thread.
#pragma once

#include "actors/core/clock.hpp"
#include "actors/shared/account.hpp"
#include "actors/shared/entry_type.hpp"
#include "actors/shared/report.hpp"

#include <atomic>
#include <cstdint>
#include <memory>
#include <mutex>
#include <string>
#include <utility>

namespace troupe::shared {

class entry {
public:
  entry(const entry&) = delete;
  entry& operator=(const entry&) = delete;
  virtual ~entry() = default;

  [[nodiscard]] entry_id id() const noexcept { return account_->id(); }
  [[nodiscard]] entry_type type() const noexcept { return type_; }
  [[nodiscard]] std::uint64_t ops() const noexcept { return ops_.load(std::memory_order_relaxed); }
  [[nodiscard]] instant born() const noexcept { return born_; }
  /// An estimate, of itself and its values.
  [[nodiscard]] std::size_t bytes() const noexcept { return account_->bytes(); }

  /// A Registry key that it is bound to, or empty.
  [[nodiscard]] std::string name() const {
    const std::lock_guard lock{name_mutex_};
    return name_;
  }

  void rename(std::string key) {
    const std::lock_guard lock{name_mutex_};
    name_ = std::move(key);
  }

  /// Whether its answers cross a network. Then the asker should suspend, and an answer may fail.
  [[nodiscard]] virtual bool is_remote() const noexcept { return false; }

  /// Whether it only stands in for its twin in another server. Then an answer may fail too.
  [[nodiscard]] bool is_away() const noexcept { return account_->is_away; }

  /// It may ask the entry's actor, but never waits for PHP.
  [[nodiscard]] virtual report describe() const { return {}; }
  [[nodiscard]] virtual sample peek(std::size_t /*most_items*/) const { return {}; }

  /// Its process, or the worker whose boot made it, is stopping: nobody should wait on it.
  virtual void shut_down() {}

protected:
  entry(entry_type type, std::shared_ptr<account> holdings) noexcept
      : account_{std::move(holdings)}, type_{type} {}

  void count_op() noexcept { ops_.fetch_add(1, std::memory_order_relaxed); }

private:
  std::shared_ptr<account> account_;
  entry_type type_;
  instant born_ = deadline_clock::now();
  std::atomic<std::uint64_t> ops_ = 0;
  mutable std::mutex name_mutex_;
  std::string name_;
};

} // namespace troupe::shared
