/// The process that `troupe serve` is. It owns the listeners, takes the signals and talks to
/// systemd. It runs no PHP: it starts a server process for that, and a successor whenever that one
/// must go.
/// Thread: it has only one.
#pragma once

#include "daemon/keeper/control.hpp"
#include "daemon/keeper/keeper_state.hpp"
#include "daemon/keeper/spawn.hpp"
#include "daemon/system/systemd.hpp"

#include <functional>
#include <optional>
#include <vector>

namespace troupe {

class keeper {
public:
  /// `settings_file` is empty for none. It may be an application's directory.
  explicit keeper(std::string settings_file);
  keeper(const keeper&) = delete;
  keeper& operator=(const keeper&) = delete;
  ~keeper();

  /// Returns the exit status, once it is told to stop. Throws if the first server does not start.
  int run();

private:
  using phase = server_process::phase;

  /// From the start of a successor until its predecessor has handed over, or it has failed.
  struct renewal {
    enum class cause : std::uint8_t { first_start, reload, fault, lost_server };

    cause why;
    std::vector<descriptor> clients{};
    file_identity binary{};
    bool may_execute_binary = false;
    /// It runs the last binary and settings that worked, since those on disk have just failed.
    bool is_fallback = false;
    bool booted_with_fault = false;
    descriptor settings{};
    /// Why Shared entries were lost, though the successor serves.
    std::string loss{};
  };

  // keeper.cpp
  void wait();
  void read_signals();
  void read_clients();
  void read_from(server_process& server);
  void on_message(server_process& from, const control::message& said);
  void reap();
  void on_ended(const server_process& ended, int status);
  void stop(int signal);
  static void call_off(server_process& successor, const std::string& cause);
  void lend_listener(server_process& to, const std::string& use, const std::string& address);
  void close_listeners(const std::function<bool(const listening_socket&)>& is_unwanted);
  [[nodiscard]] server_process* find(phase wanted);

  // keeper_renewal.cpp
  [[nodiscard]] std::optional<renewal::cause> renewal_due();
  void begin_renewal(renewal::cause why);
  void start_server();
  void promote(server_process& successor);
  void end_renewal(const std::optional<std::string>& failure);
  void report(const renewal& ended, const std::optional<std::string>& failure);

  void on_server_lost(const std::string& how);
  void send_counts(const server_process& to) const;
  void use_log(const log_settings& chosen);
  [[nodiscard]] std::size_t old_servers() const;
  /// Starts that nobody asked for try what is on disk and what last worked, one after the other.
  [[nodiscard]] bool is_fallback_next() const noexcept { return failed_starts_ % 2 == 1; }

  // keeper_health.cpp
  void look_after_servers();
  void probe();
  void on_status(server_process& from, const control::message& said);
  void hurry_if_due(server_process& old, bool is_one_too_many);
  void ping();
  void kill(server_process& server, const char* why);
  [[nodiscard]] deadline_clock::duration probe_period() const;

  std::string settings_file_;
  descriptor signals_;
  keeper_state state_ = keeper_state::inherited_or_new();
  service_manager manager_;

  std::optional<renewal> renewal_;
  bool is_reload_wanted_ = false;
  /// Those that have yet to ask, and those that wait for the next reload.
  std::vector<descriptor> new_clients_;
  std::vector<descriptor> waiting_clients_;
  unsigned failed_starts_ = 0;
  bool has_logged_wait_ = false;
  /// The binary that the server runs, if the keeper has yet to follow.
  std::optional<file_identity> newer_binary_;

  instant next_probe_{};
  instant last_ping_ = deadline_clock::now();
  std::string unhealthy_for_;
  bool has_logged_silence_ = false;

  int stop_signal_ = 0;
  int exit_status_ = 0;
};

} // namespace troupe
