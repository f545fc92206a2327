/// One of `shared.stores`, or `jobs.redis`: an I/O thread with two links to Redis, however many
/// entries and waiters there are. One link calls a script. The other hears which entries have
/// changed.
/// Thread: `call`, `run`, `after` and `on_change` on its own; the rest on any.
/// Lifetime: its entries share it. After `stop`, it does nothing more.
#pragma once

#include "actors/remote/response.hpp"
#include "actors/shared/entry_type.hpp"
#include "actors/shared/report.hpp"
#include "config/settings.hpp"

#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <vector>

namespace troupe::remote {

/// The entry that a call is about.
struct subject {
  std::string key;
  shared::entry_type type = shared::entry_type::channel;
  /// A channel's capacity, or a map's `$maxEntries`. Zero is none.
  std::size_t limit = 0;
};

/// Throws what a `store` would.
void check_tls_files(const store_settings& config);

class store {
public:
  /// Called on its thread with a key that any daemon has removed, or with none when some may have
  /// gone unheard.
  using removal_handler = std::function<void(std::optional<std::string> key)>;

  /// Throws if the files for TLS cannot be used. It does not wait for Redis.
  store(store_settings config, removal_handler on_removal);

  /// With another script than `store.lua`. It announces changes as that one does.
  store(store_settings config, std::string_view script);
  store(const store&) = delete;
  store& operator=(const store&) = delete;
  ~store();

  /// Waits for the calls that are under way, and ends the thread.
  void stop();

  [[nodiscard]] bool matches(const std::string& key) const noexcept;

  /// Its patterns, which tell it from the others.
  [[nodiscard]] const std::string& name() const noexcept;
  [[nodiscard]] bool is_up() const noexcept;
  [[nodiscard]] std::vector<shared::measurement> measure() const;

  /// Runs `work` on its thread.
  void post(std::function<void()> work) const;

  /// `operation` is the name of one in `store.lua`, and then its arguments. It is never sent twice.
  void call(const subject& about, words operation, response_handler done);

  /// The same with any script. The first `keys` of the words are its KEYS, and the rest its ARGV.
  void run(std::size_t keys, words arguments, response_handler done);

  /// Gives the text to the `on_broadcast` handler of every daemon that is connected, this one too.
  void broadcast(std::string text, response_handler done) const;
  /// Before its first. The handler is called on its thread, until `stop`.
  void on_broadcast(std::function<void(std::string_view)> hear) const;

  /// Runs `work` on its thread then, unless it has stopped.
  void after(std::chrono::milliseconds pause, std::function<void()> work);

  [[nodiscard]] const store_settings& config() const noexcept;

  /// Calls `wake` one time, when the entry may have something for those who wait on it. A change
  /// that follows a later `call` is never missed.
  void on_change(const std::string& key, std::function<void()> wake);

private:
  class session;

  std::unique_ptr<session> session_;
};

} // namespace troupe::remote
