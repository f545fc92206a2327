/// All that the keeper knows between two renewals. It is plain data, which it passes on to itself
/// when it executes a newer binary.
#pragma once

#include "actors/core/clock.hpp"
#include "config/settings.hpp"
#include "daemon/keeper/listening_socket.hpp"
#include "daemon/ops/snapshot.hpp"

#include <sys/types.h>

#include <list>
#include <set>
#include <string>

namespace troupe {

struct server_process {
  enum class phase : std::uint8_t {
    booting,
    serving,
    /// Its successor serves, and it is handing over.
    retiring,
    draining,
    /// It did not boot, and is ending.
    failed,
    /// It only finishes its downloads, and no other server needs it.
    sending,
  };

  pid_t pid = 0;
  /// -1 once it has closed its end.
  int control = -1;
  phase now = phase::booting;
  /// The numbers of the sockets that it has asked for.
  std::set<int> listeners{};
  log_settings log{"info"};
  std::int64_t drain_ms = 0;
  /// Why it did not boot.
  std::string failure{};

  unsigned faults = 0;
  /// Since it last showed that its I/O threads run. Time in which the keeper did not run is left
  /// out.
  std::int64_t silent_ms = 0;
  bool owes_status = false;
  bool is_stalled = false;

  instant hurry_at = never;
  /// When it is killed.
  instant deadline = never;
};

struct keeper_state {
  /// Of its JSON form. A keeper executes only a binary that has the same.
  static constexpr int version = 1;

  /// As it was started, so that a link in it is followed anew each time.
  std::string binary{};
  int reload_socket = -1;
  /// A copy of the settings file, as the newest server that has served read it.
  int good_settings = -1;
  std::list<listening_socket> listeners{};
  /// The oldest first.
  std::list<server_process> servers{};
  std::uint64_t servers_started = 0;
  keeper_counts counts{};
  log_settings log{"info"};
  /// No server is started before then, unless it is asked for.
  instant next_unasked_start{};

  /// Whether this process was a keeper before an `exec`. Ask before `inherited_or_new`.
  [[nodiscard]] static bool is_inherited();

  /// What the keeper before this `exec` has left, or else a new one's.
  [[nodiscard]] static keeper_state inherited_or_new();

  /// Becomes `binary serve`, under the same pid. Returns only if that fails.
  void execute_binary(const std::string& settings_file) const;

private:
  void set_close_on_exec(bool closes) const;
};

} // namespace troupe
