/// Where one site's jobs are kept: SQLite, or Redis. Each call is atomic, also between daemons.
/// Thread: any. A handler is called once, on any thread, and must not block.
/// Lifetime: its end waits for the calls that are under way.
#pragma once

#include "actors/core/answer.hpp"
#include "actors/jobs/record.hpp"
#include "config/settings.hpp"

#include <functional>
#include <memory>
#include <string>
#include <vector>

namespace troupe::jobs {

/// `failure` is empty if the call worked.
template <class T>
using handler = std::function<void(T result, std::string failure)>;

template <class T>
handler<T> answering(reply<T> respond) {
  return [kept = std::make_shared<reply<T>>(std::move(respond))](T result, std::string failure) {
    if (failure.empty())
      (*kept)(std::move(result));
    else
      kept->fail(std::move(failure));
  };
}

/// All that a consumer has to tell and ask, in one call.
struct round {
  std::string queue{};
  std::vector<verdict> verdicts{};
  std::vector<lease> renewals{};
  std::size_t wanted = 0;
  /// Of those that are wanted, the last so many are claimed ahead, which counts no attempt.
  std::size_t ahead = 0;
  /// Those that have begun since, each with the number of its attempt. They come before the
  /// verdicts.
  std::vector<std::pair<lease, std::int64_t>> begun{};
};

struct round_result {
  /// For each verdict. One whose lease has passed to another attempt is refused.
  std::vector<bool> accepted{};
  std::vector<record> claimed{};
  /// Jobs whose last attempt was found lost, and that are dead letters now.
  std::uint64_t buried = 0;
  /// If fewer were claimed than wanted: the time until a delay or a lease ends.
  std::optional<milliseconds> next_change{};
};

/// One job, or else all those of the queue in a state.
struct selection {
  std::string queue{};
  job_state state = job_state::dead;
  std::optional<job_id> id{};
};

/// A run of a cron schedule.
struct firing {
  std::string schedule{};
  moment due{};
  /// Without one, `due` is only noted, and only if the schedule is new.
  std::optional<record> run{};
};

struct firing_result {
  /// The latest `due` that any daemon has given.
  moment last{};
  bool was_pushed = false;
  /// The run before it has yet to end.
  bool was_skipped = false;
};

class job_store {
public:
  job_store() = default;
  job_store(const job_store&) = delete;
  job_store& operator=(const job_store&) = delete;
  virtual ~job_store() = default;

  /// Nothing is on disk until the first push. `events` runs its watch.
  static std::unique_ptr<job_store> open(const settings& config, std::shared_ptr<loop> events);

  /// Answers once the job is durable. If one that is not dead has its unique key, the id is that
  /// one's.
  virtual void push(record made, milliseconds delay, handler<job_id> done) = 0;

  virtual void play(round asked, handler<round_result> done) = 0;
  virtual void count(std::string queue, handler<queue_counts> done) = 0;

  /// In the order that they would run.
  virtual void list(selection which, std::size_t most, handler<std::vector<record>> done) = 0;

  // These two take up to `batch` jobs at a call, and answer how many.
  static constexpr std::size_t batch = 1000;

  /// Makes dead letters ready, with all their attempts. One whose unique key is in use takes none.
  virtual void revive(selection which, handler<std::size_t> done) = 0;
  /// It leaves a job that is running.
  virtual void remove(selection which, handler<std::size_t> done) = 0;

  /// Pushes the run, unless some daemon has had that `due`.
  virtual void fire(firing asked, handler<firing_result> done) = 0;

  /// `on_change` is called with a queue that may have something new, or with nothing for all of
  /// them. On the thread of `events`, before any call of `play`.
  virtual void on_change(std::function<void(const std::string& queue)> wake) = 0;

  /// Whether other processes' changes are heard. Only one server at a time may listen. On the
  /// thread of `events`.
  virtual void listen(bool /*is_on*/) {}
};

/// The file of a site's SQLite store.
[[nodiscard]] std::filesystem::path sqlite_file_of(const settings& config);

std::unique_ptr<job_store> open_sqlite_store(const settings& config, std::shared_ptr<loop> events);
std::unique_ptr<job_store> open_redis_store(const store_settings& redis, milliseconds lease_time);

inline std::unique_ptr<job_store> job_store::open(const settings& config,
                                                  std::shared_ptr<loop> events) {
  return config.jobs.redis ? open_redis_store(*config.jobs.redis, config.jobs.lease)
                           : open_sqlite_store(config, std::move(events));
}

} // namespace troupe::jobs
