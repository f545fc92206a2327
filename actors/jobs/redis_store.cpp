// Each operation is one call of `jobs.lua`.

#include "actors/jobs/job_store.hpp"
#include "actors/remote/store.hpp"

#include <jobs_script.hpp>

#include <set>

namespace troupe::jobs {
namespace {

using remote::words;

/// In the order of `verdict::kind`.
constexpr auto verdict_names =
    std::to_array<const char*>({"done", "retry", "release", "give_back", "bury"});

class answer_reader {
public:
  explicit answer_reader(remote::response& got) noexcept : got_{got} {}

  std::string text() { return got_.take(next_++).value_or(""); }

  std::int64_t number() {
    const auto digits = text();
    std::int64_t found = 0;
    std::from_chars(digits.data(), digits.data() + digits.size(), found);
    return found;
  }

  /// All that is left.
  std::vector<record> records() {
    std::vector<record> all;
    // The members of a braced list are read in order.
    while (next_ < got_.fields.size())
      all.push_back({number(), text(), static_cast<job_state>(number() & 3), text(), text(),
                     number(), number(), number(), milliseconds{number()}, text(), number(),
                     moment{milliseconds{number()}}, moment{milliseconds{number()}}, text(),
                     text()});
    return all;
  }

private:
  remote::response& got_;
  std::size_t next_ = 0;
};

void add_job(words& operation, record made, milliseconds delay) {
  operation.push_back(std::move(made.call));
  operation.push_back(std::move(made.arguments));
  operation.insert(operation.end(),
                   {std::to_string(made.priority), std::to_string(made.max_attempts),
                    std::to_string(made.timeout.count()), made.unique_key,
                    std::to_string(delay.count()), made.traceparent});
}

words selecting(const char* name, const selection& which, std::size_t most) {
  return {name, std::to_string(static_cast<int>(which.state)),
          which.id ? std::to_string(*which.id) : "", std::to_string(most)};
}

class redis_store final : public job_store {
public:
  redis_store(const store_settings& redis, milliseconds lease_time)
      : lease_time_{lease_time}, redis_{redis, jobs_script} {}

  void push(record made, milliseconds delay, handler<job_id> done) override {
    const auto queue = made.queue;
    words operation{"push"};
    add_job(operation, std::move(made), delay);
    call(queue, std::move(operation), std::move(done),
         [](answer_reader& in) { return in.number(); });
  }

  void play(round asked, handler<round_result> done) override {
    words operation{
        "play",       std::to_string(lease_time_.count()), std::to_string(asked.wanted),
        lost_attempt, std::to_string(asked.ahead),         std::to_string(asked.begun.size())};
    for (const auto& [held, attempts] : asked.begun)
      operation.insert(operation.end(), {std::to_string(held.id), std::to_string(held.token),
                                         std::to_string(attempts)});
    operation.push_back(std::to_string(asked.verdicts.size()));
    for (const auto& each : asked.verdicts)
      operation.insert(operation.end(), {std::to_string(each.of.id), std::to_string(each.of.token),
                                         verdict_names[static_cast<std::size_t>(each.what)],
                                         std::to_string(each.delay.count()), each.error});
    operation.push_back(std::to_string(asked.renewals.size()));
    for (const auto& [id, token] : asked.renewals)
      operation.insert(operation.end(), {std::to_string(id), std::to_string(token)});
    call(asked.queue, std::move(operation), std::move(done),
         [verdicts = asked.verdicts.size()](answer_reader& in) {
           round_result result;
           if (const auto wait = in.number(); wait >= 0)
             result.next_change = milliseconds{wait};
           result.buried = in.number();
           while (result.accepted.size() < verdicts)
             result.accepted.push_back(in.number() == 1);
           result.claimed = in.records();
           return result;
         });
  }

  void count(std::string queue, handler<queue_counts> done) override {
    call(queue, {"count"}, std::move(done), [](answer_reader& in) {
      queue_counts found;
      for (auto& each : found.jobs)
        each = in.number();
      if (const auto age = in.number(); age >= 0)
        found.waiting_since = wall_clock() - milliseconds{age};
      return found;
    });
  }

  void list(selection which, std::size_t most, handler<std::vector<record>> done) override {
    call(which.queue, selecting("list", which, most), std::move(done),
         [](answer_reader& in) { return in.records(); });
  }

  void revive(selection which, handler<std::size_t> done) override {
    call(which.queue, selecting("revive", which, batch), std::move(done),
         [](answer_reader& in) { return in.number(); });
  }

  void remove(selection which, handler<std::size_t> done) override {
    call(which.queue, selecting("remove", which, batch), std::move(done),
         [](answer_reader& in) { return in.number(); });
  }

  void fire(firing asked, handler<firing_result> done) override {
    words operation{"fire", asked.schedule, std::to_string(asked.due.time_since_epoch().count())};
    if (asked.run)
      add_job(operation, *asked.run, {});
    call(asked.run ? asked.run->queue : "", std::move(operation), std::move(done),
         [](answer_reader& in) {
           return firing_result{moment{milliseconds{in.number()}}, in.number() == 1,
                                in.number() == 1};
         });
  }

  void on_change(std::function<void(const std::string&)> wake) override { wake_ = std::move(wake); }

private:
  template <class T>
  void call(const std::string& queue, words operation, handler<T> done, auto read) {
    const bool is_consumer = operation.front() == "play";
    const auto& prefix = redis_.config().prefix;
    operation.insert(operation.begin(), {prefix + "jobs:meta", prefix, queue});
    redis_.post([=, this, operation = std::move(operation), done = std::move(done)]() mutable {
      if (is_consumer)
        watch(queue);
      redis_.run(1, std::move(operation), [done = std::move(done), read](remote::response got) {
        answer_reader in{got};
        done(got.failure.empty() ? T(read(in)) : T{}, std::move(got.failure));
      });
    });
  }

  void watch(const std::string& queue) {
    if (watched_.insert(queue).second)
      redis_.on_change("jobs:" + queue, [this, queue] {
        watched_.erase(queue);
        wake_(queue);
      });
  }

  const milliseconds lease_time_;
  std::function<void(const std::string&)> wake_;
  /// For the store's thread only.
  std::set<std::string> watched_;
  remote::store redis_;
};

} // namespace

std::unique_ptr<job_store> open_redis_store(const store_settings& redis, milliseconds lease_time) {
  return std::make_unique<redis_store>(redis, lease_time);
}

} // namespace troupe::jobs
