/// The process's Shared entries. It makes them, within the limits, and lists them without keeping
/// them alive.
/// Thread: any.
/// Lifetime: an entry may outlive it.
#pragma once

#include "actors/registry/names.hpp"
#include "actors/shared/entry.hpp"
#include "config/settings.hpp"

#include <atomic>
#include <map>
#include <memory>
#include <string>
#include <utility>
#include <vector>

namespace troupe::remote {
class store;
}

namespace troupe::shared {

class registry {
public:
  /// `timer_loop` runs the timers of entries.
  explicit registry(const shared_settings& config,
                    std::shared_ptr<loop> timer_loop = loop::current(), server_number server = 0);
  registry(const registry&) = delete;
  registry& operator=(const registry&) = delete;
  ~registry();

  [[nodiscard]] const std::shared_ptr<loop>& timer_loop() const noexcept { return timer_loop_; }
  [[nodiscard]] const names& keys() const noexcept { return names_; }

  [[nodiscard]] server_number server() const noexcept { return server_; }

  /// One for each of `shared.stores`.
  [[nodiscard]] const auto& stores() const noexcept { return stores_; }

  /// Null for a key that is kept in this process.
  [[nodiscard]] std::shared_ptr<remote::store> store_of(const std::string& key) const;

  /// `Entry` states its `own_bytes`, and is constructed from its account and `arguments`.
  template <class Entry, class... Args>
  [[nodiscard]] or_refusal<std::shared_ptr<Entry>> make(Args&&... arguments) {
    auto opened = account::open(totals_, Entry::own_bytes);
    if (auto* refused = std::get_if<refusal>(&opened))
      return std::move(*refused);
    return std::static_pointer_cast<Entry>(add(
        std::make_unique<Entry>(std::get<0>(std::move(opened)), std::forward<Args>(arguments)...)));
  }

  /// The same for another server's entry, whose id it takes.
  template <class Entry, class... Args>
  [[nodiscard]] std::shared_ptr<Entry> make_twin(entry_id id, Args&&... arguments) {
    return std::static_pointer_cast<Entry>(add(std::make_unique<Entry>(
        account::open_twin(totals_, Entry::own_bytes, id), std::forward<Args>(arguments)...)));
  }

  /// Those alive now, the oldest first.
  [[nodiscard]] std::vector<std::shared_ptr<entry>> entries() const;

  /// Null if it has ended.
  [[nodiscard]] std::shared_ptr<entry> find(entry_id id) const;
  [[nodiscard]] std::vector<entry_id> held_by(entry_id id) const {
    return totals_->graph.held_by(id);
  }

  /// Whether it has a name, or is held, however indirectly, by an entry that has. One that is in
  /// another server counts as such.
  [[nodiscard]] bool is_reachable_by_name(const entry& target) const;

  struct type_total {
    std::size_t count = 0;
    std::size_t bytes = 0;
    /// Those of entries that have ended too, so it never falls.
    std::uint64_t ops = 0;
  };
  [[nodiscard]] std::map<entry_type, type_total> totals_by_type() const;

  [[nodiscard]] std::size_t count() const noexcept { return totals_->entries.used(); }
  [[nodiscard]] std::size_t bytes() const noexcept { return totals_->bytes.used(); }

  [[nodiscard]] shared_totals& totals() const noexcept { return *totals_; }

  /// The series that belong to no one entry.
  [[nodiscard]] std::vector<measurement> measurements() const;

  /// For shutdown. Only the first call counts, since work that is still draining may need new
  /// channels.
  void close_all();

private:
  struct directory;

  std::shared_ptr<entry> add(std::unique_ptr<entry> made);

  std::shared_ptr<shared_totals> totals_;
  std::shared_ptr<directory> directory_;
  std::shared_ptr<loop> timer_loop_;
  std::vector<std::shared_ptr<remote::store>> stores_;
  server_number server_;
  names names_{[this](const std::string& key) { return store_of(key) != nullptr; }};
  std::atomic<bool> closed_ = false;
};

} // namespace troupe::shared
