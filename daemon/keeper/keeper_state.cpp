#include "daemon/keeper/keeper_state.hpp"

#include "daemon/keeper/reload_socket.hpp"
#include "daemon/keeper/spawn.hpp"
#include "daemon/system/logs.hpp"
#include "daemon/system/systemd.hpp"

#include <fcntl.h>
#include <nlohmann/json.hpp>
#include <spdlog/spdlog.h>
#include <sys/auxv.h>

#include <filesystem>

template <>
struct nlohmann::adl_serializer<troupe::instant> {
  static void to_json(json& form, troupe::instant when) { form = when.time_since_epoch().count(); }
  static void from_json(const json& form, troupe::instant& when) {
    when = troupe::instant{troupe::instant::duration{form.get<troupe::instant::rep>()}};
  }
};

namespace troupe {

NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(log_settings, level, format)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(keeper_counts, started_at, reloads, failed_reloads, servers_lost)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(listening_socket, use, address, number, inode)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(server_process, pid, control, now, listeners, log, drain_ms,
                                   faults, silent_ms, owes_status, is_stalled, hurry_at, deadline)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(keeper_state, binary, reload_socket, good_settings, listeners,
                                   servers, servers_started, counts, log, next_unasked_start)

namespace {

constexpr auto state_variable = "TROUPE_KEEPER_STATE";

} // namespace

bool keeper_state::is_inherited() {
  return std::getenv(state_variable) != nullptr;
}

keeper_state keeper_state::inherited_or_new() {
  keeper_state state;
  if (const char* inherited = std::getenv(state_variable)) {
    nlohmann::json::parse(inherited).get_to(state);
    unsetenv(state_variable);
    state.set_close_on_exec(true);
    start_logs(state.log);
    spdlog::info("the keeper now runs Troupe {}", TROUPE_VERSION);
    return state;
  }

  state.binary = std::filesystem::absolute(reinterpret_cast<const char*>(getauxval(AT_EXECFN)));
  state.counts.started_at = std::chrono::system_clock::now().time_since_epoch() / 1ms;
  for (auto& [use, listening] : take_inherited_sockets())
    state.listeners.push_back({.use = use, .number = listening.release()});
  state.reload_socket = open_reload_socket().release();
  return state;
}

void keeper_state::execute_binary(const std::string& settings_file) const {
  try {
    setenv(state_variable, nlohmann::json(*this).dump().c_str(), /*replace=*/1);
    set_close_on_exec(false);
    execute(binary, "serve", settings_file);
  } catch (const std::exception& failure) {
    spdlog::warn("the keeper stays on the old binary: {}", failure.what());
  }
  set_close_on_exec(true);
  unsetenv(state_variable);
}

void keeper_state::set_close_on_exec(bool closes) const {
  const auto set = [&](int number) { fcntl(number, F_SETFD, closes ? FD_CLOEXEC : 0); };
  set(reload_socket);
  set(good_settings);
  for (const auto& each : listeners)
    set(each.number);
  for (const auto& each : servers)
    set(each.control);
}

} // namespace troupe
