/// A server's end of its socket to the keeper. Once it `listen`s, a thread of its own answers
/// probes, since the main one may be draining.
/// Thread: `tell`, `counts` and the two flags on any; the rest on the main one.
#pragma once

#include "daemon/keeper/control.hpp"
#include "daemon/ops/snapshot.hpp"

#include <atomic>
#include <condition_variable>
#include <deque>
#include <functional>
#include <mutex>
#include <thread>

namespace troupe {

class keeper_client {
public:
  struct status {
    bool io_threads_run = true;
    bool php_threads_run = true;
    /// Empty if it is healthy.
    std::string fault{};
  };

  /// From now on the process ends when its keeper does. Throws if no keeper has started it.
  keeper_client();
  keeper_client(const keeper_client&) = delete;
  keeper_client& operator=(const keeper_client&) = delete;
  ~keeper_client() { stop_listening(); }

  [[nodiscard]] std::uint64_t server_number() const { return start_.number(0); }

  /// The path of what to read in place of the settings file, or empty.
  [[nodiscard]] std::string settings_copy() const;

  /// A socket to the server that it is to replace, if there is one.
  [[nodiscard]] descriptor take_predecessor() noexcept { return std::move(start_.file); }

  static void tell(std::string_view verb, const std::vector<std::string>& words = {});

  /// A signal's handler may call it.
  static void tell_of_fault() noexcept;

  /// Before `listen`. With no address there is none, unless systemd has one. Throws why it cannot
  /// be opened.
  [[nodiscard]] static descriptor listener_for(const char* use, const std::string& address);

  /// `observe` must not block.
  void listen(std::function<status()> observe);
  void stop_listening();

  /// The next message that is the main thread's to act on.
  [[nodiscard]] control::message next_order();

  [[nodiscard]] bool is_hurried() const noexcept { return is_hurried_; }
  [[nodiscard]] bool is_stopping() const noexcept { return is_stopping_; }
  [[nodiscard]] keeper_counts counts() const;

private:
  void take(control::message said, const std::function<status()>& observe);

  descriptor settings_;
  control::message start_;
  std::atomic<bool> is_hurried_ = false;
  std::atomic<bool> is_stopping_ = false;
  mutable std::mutex mutex_;
  std::condition_variable has_order_;
  std::deque<control::message> orders_;
  keeper_counts counts_;
  std::thread thread_;
};

} // namespace troupe
