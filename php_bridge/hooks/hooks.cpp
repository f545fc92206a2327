#include "php_bridge/hooks/hooks.hpp"

#include "actors/io/descriptor_wait.hpp"
#include "actors/workers/worker.hpp"
#include "php_bridge/fibers/background_context.hpp"
#include "php_bridge/hooks/categories.hpp"
#include "php_bridge/hooks/clients.hpp"

#include <array>
#include <cerrno>
#include <system_error>

namespace troupe::php {
namespace {

/// In the order of `hook`.
constexpr auto names = std::to_array<std::string_view>({"sleep", "streams", "net", "curl"});
thread_local std::array<bool, names.size()> turned_on{};

} // namespace

void choose_hooks(const settings& config) {
  std::ranges::transform(names, turned_on.begin(), [&](std::string_view name) {
    return std::ranges::count(config.php.hooks, name) > 0;
  });
}

void install_hooks() {
  background_context::at_each_end(leave_connections);
  hook_sleeps();
  hook_sockets();
  hook_stream_select();
  hook_curl();
  hook_curl_cleanup();
  hook_pdo();
  hook_sqlite();
  hook_mysqli();
  hook_redis();
  hook_pgsql();
}

void leave_connections() {
  native([] { end_transactions(); });
  forget_default_link();
}

bool is_hooked(hook category) noexcept {
  return is_hooked_by_choice(category) ||
         (category == hook::streams && does_another_hold_locks() && is_in_guarded_call());
}

bool is_hooked_by_choice(hook category) noexcept {
  auto* running = context::current();
  if (!running)
    return false;
  // Only a hooked wait can be ended, and each of these has its thread to itself anyway.
  if (const auto& home = running->home();
      (home.is_classic() && home.common().config.php.request_timeout > 0ms) ||
      home.kind() == role::job || home.kind() == role::service)
    return true;
  // A script or a classic request has only its own executor tasks to give way to.
  return running->executor_tasks > 0 || (turned_on[static_cast<std::size_t>(category)] &&
                                         (running->is_fiber() || running->home().has_side_jobs()));
}

int suspending_poll(std::span<pollfd> wanted, instant deadline) noexcept {
  auto& running = *context::current();
  try {
    if (wait_for_descriptors(running, wanted, deadline) != wait_end::interrupted)
      return static_cast<int>(
          std::ranges::count_if(wanted, [](const pollfd& each) { return each.revents != 0; }));
    running.wake();
    errno = ECANCELED;
  } catch (const std::system_error& refusal) {
    errno = refusal.code().value();
  }
  return -1;
}

} // namespace troupe::php
