#include "daemon/cli/job_commands.hpp"

#include "actors/jobs/job_store.hpp"
#include "actors/remote/record.hpp"
#include "actors/shared/preview.hpp"
#include "config/text.hpp"
#include "daemon/system/logs.hpp"

#include <fmt/chrono.h>
#include <fmt/format.h>

namespace troupe {
namespace {

using namespace jobs;

std::string text_of(moment when) {
  return fmt::format("{:%FT%TZ}", fmt::gmtime(std::chrono::system_clock::to_time_t(when)));
}

std::string_view name_of(job_state state) {
  return state_names[static_cast<std::size_t>(state)];
}

class job_operator {
public:
  job_operator(const settings& config, const job_command& asked) : asked_{asked} {
    if (!config.jobs.redis && !std::filesystem::exists(sqlite_file_of(config)))
      throw std::runtime_error{
          "no job has been pushed to " + sqlite_file_of(config).native() +
          "; if the daemon keeps them elsewhere, give its --config or STATE_DIRECTORY"};
    store_ = job_store::open(config, loop::current());
    // A queue that has left the settings may still have jobs.
    if (!asked.queue.empty())
      queues_ = {asked.queue};
    else
      std::ranges::transform(config.queues, std::back_inserter(queues_), &queue_settings::name);
  }

  void count() {
    constexpr auto line = "{:<20} {:>9} {:>9} {:>9} {:>9} {:>9}\n";
    fmt::print(line, "QUEUE", "READY", "DELAYED", "RUNNING", "DEAD", "OLDEST");
    for (const auto& queue : queues_) {
      const auto [jobs, since] = ask<queue_counts>(&job_store::count, queue);
      fmt::print(line, queue, jobs[0], jobs[1], jobs[2], jobs[3],
                 since ? fmt::format("{}s", (wall_clock() - *since) / 1s) : "-");
    }
  }

  void list() {
    constexpr auto line = "{:>9} {:<12} {:<8} {:>8} {:<20} {}\n";
    fmt::print(line, "ID", "QUEUE", "STATE", "ATTEMPTS", "DUE", "CALL");
    auto room = asked_.limit;
    for (const auto& which :
         selections({job_state::running, job_state::ready, job_state::delayed, job_state::dead}))
      for (const auto& each : ask<std::vector<record>>(&job_store::list, which, room)) {
        const auto cause = each.error.empty()
                               ? ""
                               : "  " + shortened(each.error.substr(0, each.error.find('\n')), 100);
        fmt::print(line, each.id, each.queue, name_of(each.state),
                   fmt::format("{}/{}", each.attempts, each.max_attempts), text_of(each.due_at),
                   printable(each.call + cause));
        --room;
      }
  }

  void show() {
    for (const auto id : asked_.ids) {
      const auto one = find(id);
      const auto arguments = one.arguments.empty()
                                 ? "[]"
                                 : shared::preview(remote::from_stored(one.arguments), {4096, 100});
      fmt::print("id: {}\nqueue: {}\nstate: {}\ncall: {}\narguments: {}\npriority: {}\nattempts: "
                 "{} of {}\npushed: {}\ndue: {}\n",
                 one.id, one.queue, name_of(one.state), printable(one.call), printable(arguments),
                 one.priority, one.attempts, one.max_attempts, text_of(one.pushed_at),
                 text_of(one.due_at));
      if (!one.unique_key.empty())
        fmt::print("unique: {}\n", printable(one.unique_key));
      for (std::string_view rest = one.error, label = "error:"; !rest.empty(); label = " ")
        fmt::print("{} {}\n", label, printable(take_until(rest, '\n')));
    }
  }

  void change(bool retries) {
    if (asked_.ids.empty() != asked_.takes_all)
      throw std::runtime_error{"give either the ids of jobs, or --all"};
    std::vector<selection> chosen;
    for (const auto id : asked_.ids) {
      const auto one = find(id);
      if (retries ? one.state != job_state::dead : one.state == job_state::running)
        throw std::runtime_error{
            fmt::format("job {} is {}, so nothing was done", id, name_of(one.state))};
      chosen.push_back({one.queue, one.state, id});
    }
    std::size_t total = 0;
    for (const auto& which : asked_.takes_all ? selections({job_state::dead}) : chosen) {
      // A retried job that fails at once is dead again, and must not keep this going.
      const auto goal = total + (which.id ? 1
                                          : ask<queue_counts>(&job_store::count, which.queue)
                                                .jobs[static_cast<std::size_t>(which.state)]);
      for (auto count = job_store::batch; count == job_store::batch && total < goal; total += count)
        count = ask<std::size_t>(retries ? &job_store::revive : &job_store::remove, which);
    }
    fmt::print("{}: {}.\n", retries ? "Retried" : "Purged", total);
  }

private:
  template <class T>
  T ask(auto operation, const auto&... arguments) {
    answer<T> pending;
    std::invoke(operation, *store_, arguments..., answering(pending.ask()));
    auto& result = pending.get();
    if (!pending.failure().empty())
      throw std::runtime_error{pending.failure()};
    return std::move(result);
  }

  [[nodiscard]] std::vector<selection> selections(std::vector<job_state> states) const {
    if (const auto named = state_named(asked_.state))
      states = {*named};
    std::vector<selection> all;
    for (const auto& queue : queues_)
      for (const auto state : states)
        all.push_back({queue, state});
    return all;
  }

  record find(job_id id) {
    for (const auto& queue : queues_)
      if (auto found =
              ask<std::vector<record>>(&job_store::list, selection{.queue = queue, .id = id}, 1U);
          !found.empty())
        return std::move(found.front());
    throw std::runtime_error{fmt::format("there is no job {} in {}", id, joined(queues_, ", "))};
  }

  const job_command& asked_;
  std::unique_ptr<job_store> store_;
  std::vector<std::string> queues_;
};

} // namespace

void run_job_command(const settings& config, const job_command& asked) {
  job_operator jobs{config, asked};
  if (asked.verb.empty())
    jobs.count();
  else if (asked.verb == "list")
    jobs.list();
  else if (asked.verb == "show")
    jobs.show();
  else
    jobs.change(/*retries=*/asked.verb == "retry");
}

} // namespace troupe
