#include "actors/jobs/job_tables.hpp"

#include "../../config/scratch_directory.hpp"

#include <doctest/doctest.h>

#include <algorithm>
#include <map>
#include <random>

using namespace troupe;
using namespace troupe::jobs;

namespace {

/// What one queue should hold. A delay is either none or longer than the test.
struct model {
  [[nodiscard]] std::optional<job_id> holder_of(const std::string& key) const {
    for (const auto& [id, each] : jobs)
      if (!key.empty() && each.unique_key == key && each.state != job_state::dead)
        return id;
    return std::nullopt;
  }

  job_id push(record made, milliseconds delay) {
    if (const auto holder = holder_of(made.unique_key))
      return *holder;
    made.id = ++last_id;
    made.state = delay > 0s ? job_state::delayed : job_state::ready;
    return (jobs[made.id] = made).id;
  }

  bool settle(const verdict& given) {
    using enum verdict::kind;
    const auto found = jobs.find(given.of.id);
    if (found == jobs.end() || found->second.state != job_state::running ||
        found->second.token != given.of.token)
      return false;
    auto& one = found->second;
    one.attempts -= given.what == give_back ? 1 : 0;
    one.max_attempts += given.what == release ? 1 : 0;
    one.state = given.delay > 0s && given.what != give_back ? job_state::delayed : job_state::ready;
    if (given.what == bury)
      one.state = job_state::dead;
    if (given.what == done)
      jobs.erase(found);
    return true;
  }

  std::optional<lease> claim() {
    record* best = nullptr;
    for (auto& [id, each] : jobs)
      if (each.state == job_state::ready && (!best || each.priority > best->priority))
        best = &each;
    if (!best)
      return std::nullopt;
    best->state = job_state::running;
    ++best->attempts;
    return lease{best->id, ++best->token};
  }

  bool revive(job_id id) {
    if (!jobs.contains(id) || jobs[id].state != job_state::dead)
      return false;
    auto& one = jobs[id];
    one.unique_key = holder_of(one.unique_key) ? "" : one.unique_key;
    one.state = job_state::ready;
    one.attempts = 0;
    return true;
  }

  bool remove(job_id id) {
    return jobs.contains(id) && jobs[id].state != job_state::running && jobs.erase(id) > 0;
  }

  void lose_daemon() {
    for (auto& [id, each] : jobs)
      if (each.state == job_state::running)
        each.state = each.attempts >= each.max_attempts ? job_state::dead : job_state::ready;
  }

  std::map<job_id, record> jobs;
  job_id last_id = 0;
};

class game {
public:
  explicit game(unsigned seed) : random_{seed} { restart(); }

  void step() {
    const auto choice = below(100);
    if (choice == 0)
      restart();
    tables_->begin(/*durable=*/false);
    const selection one{.queue = "q", .id = expected_.last_id - below(12)};
    if (choice > 0 && choice < 35)
      push();
    else if (choice < 80)
      play(/*has_verdicts=*/choice > 0);
    else if (choice < 90)
      REQUIRE((tables_->revive(one) == 1) == expected_.revive(*one.id));
    else
      REQUIRE((tables_->remove(one) == 1) == expected_.remove(*one.id));
    compare();
    tables_->commit();
  }

private:
  std::int64_t below(std::size_t end) { return static_cast<std::int64_t>(random_() % end); }
  milliseconds any_delay() { return below(8) == 0 ? 1h : 0h; }

  void restart() {
    tables_.reset();
    self_.emplace(owners_);
    tables_.emplace(file_, *self_, 1h);
    expected_.lose_daemon();
  }

  void push() {
    const record made{.queue = "q",
                      .call = "f",
                      .priority = (below(3) - 1) * highest_priority,
                      .max_attempts = 1 + below(2),
                      .unique_key = below(2) == 0 ? "" : std::to_string(below(20))};
    const auto delay = any_delay();
    REQUIRE(tables_->push(made, delay) == expected_.push(made, delay));
  }

  /// Some of its verdicts are on leases that have ended.
  void play(bool has_verdicts) {
    jobs::round asked{.queue = "q", .wanted = static_cast<std::size_t>(1 + below(3))};
    std::vector<bool> accepted;
    for (auto count = has_verdicts && !leases_.empty() ? below(4) : 0; count > 0; --count) {
      const auto chosen = leases_.rbegin()[below(std::min<std::size_t>(leases_.size(), 6))];
      asked.verdicts.push_back({chosen, static_cast<verdict::kind>(below(5)), any_delay()});
      accepted.push_back(expected_.settle(asked.verdicts.back()));
    }
    const auto result = tables_->play(asked);
    REQUIRE(result.accepted == accepted);
    for (const auto& each : result.claimed)
      REQUIRE((expected_.claim() == leases_.emplace_back(lease{each.id, each.token})));
    REQUIRE((result.claimed.size() == asked.wanted || !expected_.claim()));
  }

  void compare() {
    const auto facts = [](const record& one) {
      return std::tie(one.state, one.attempts, one.max_attempts, one.token, one.unique_key);
    };
    queue_counts counted;
    for (const auto& [id, each] : expected_.jobs) {
      ++counted.jobs.at(static_cast<std::size_t>(each.state));
      const auto found = tables_->list({.queue = "q", .id = id}, 1);
      REQUIRE((found.size() == 1 && facts(found[0]) == facts(each)));
    }
    REQUIRE(tables_->count("q").jobs == counted.jobs);
  }

  std::mt19937 random_;
  scratch_directory home_;
  std::filesystem::path file_ = home_.write("jobs.sqlite", "");
  std::filesystem::path owners_ = home_.write("jobs.owners", "");
  std::optional<presence> self_;
  std::optional<job_tables> tables_;
  model expected_;
  std::vector<lease> leases_;
};

} // namespace

TEST_CASE("the SQLite store agrees with a model, through random operations and restarts") {
  for (unsigned seed = 1; seed <= 10; ++seed) {
    CAPTURE(seed);
    game played{seed};
    for (int step = 0; step < 500; ++step)
      played.step();
  }
}
