/// Everything that runs one site's PHP: the request workers, the async workers and their
/// dispatchers. This is the daemon's whole view of the actors.
/// Thread: any, but only one at a time calls those functions that wait.
/// Lifetime: made after the engine and destroyed before it.
#pragma once

#include "actors/requests/exchange.hpp"
#include "actors/workers/stats.hpp"
#include "config/settings.hpp"

#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <vector>

namespace troupe {

namespace shared {
class registry;
}
namespace tracing {
class tracer;
}
class engine;
class socket_doors;
class topics;
class worker;

class runtime {
public:
  /// `server` tells this process from those that it overlaps with.
  runtime(const settings& config, engine& php, std::uint64_t server = 0);
  runtime(const runtime&) = delete;
  runtime& operator=(const runtime&) = delete;
  ~runtime();

  /// Starts the workers and waits until all have booted. Returns why not, in one line.
  [[nodiscard]] std::optional<std::string> start(const std::function<bool()>& give_up = {});

  /// After `start` has failed: requests are refused until a worker boots after all.
  void keep_trying();

  /// Jobs, schedules and services run between these two, in only one server at a time. Those that
  /// are under way go on.
  void start_background();
  void stop_background();

  /// After that: waits for them to end, however long it takes, unless it `is_hurried`.
  void finish_background(const std::function<bool()>& is_hurried);

  /// Another server has taken over, with consumers of its own. Those here end between two items.
  void leave_named_channels();

  /// Comes before `stop`, when another server has taken over. The request workers finish what they
  /// have. `drain_time` starts to run when their requests have ended, or it `is_hurried`. That must
  /// be true whenever it `is_stopping`.
  void wind_down(const std::function<bool()>& is_hurried, const std::function<bool()>& is_stopping,
                 std::chrono::milliseconds drain_time);

  /// In place of `start`: runs one script beside the async workers, and returns its exit
  /// status. `arguments[0]` is the script.
  [[nodiscard]] int run_script(const std::vector<std::string>& arguments);

  /// Never blocks. The exchange is answered or refused, exactly once.
  void submit(std::shared_ptr<exchange> request);

  /// Refuses the exchange as `withdrawn` if it is still queued; otherwise does nothing.
  void withdraw(std::shared_ptr<exchange> request);

  /// Refuses new requests, gives the accepted ones and their tasks until `php.drain_timeout`,
  /// cancels what remains, and returns when every PHP thread has ended. False means that one is
  /// stuck or parked: exit without destroying the runtime.
  bool stop(const std::function<bool()>& others_use_entries = {});

  /// Never waits for a PHP thread.
  [[nodiscard]] runtime_stats stats() const;

  [[nodiscard]] shared::registry& shared_entries() const noexcept;
  [[nodiscard]] topics& hub() const noexcept;
  [[nodiscard]] socket_doors& doors() const noexcept;
  [[nodiscard]] tracing::tracer& tracer() const noexcept;

  /// Of every role, as of now.
  [[nodiscard]] std::vector<std::shared_ptr<worker>> workers() const;

private:
  struct parts;
  std::unique_ptr<parts> parts_;
};

} // namespace troupe
