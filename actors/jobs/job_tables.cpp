#include "actors/jobs/job_tables.hpp"

#include <fcntl.h>

#include <random>

namespace troupe::jobs {
namespace {

/// It is the file's `user_version`. Running daemons and later releases read these tables.
constexpr std::int64_t format = 1;

// Times are milliseconds since 1970. `state` is a `job_state`. `rank` orders the jobs of a state,
// so that one index serves all: less the priority for a ready one, and otherwise when its delay
// ends, its lease ends, or it died. `counts` spares a walk through a million rows.
constexpr auto schema = R"(
  CREATE TABLE jobs (
    id INTEGER PRIMARY KEY AUTOINCREMENT, queue TEXT NOT NULL, state INTEGER NOT NULL,
    call TEXT NOT NULL, priority INTEGER NOT NULL, attempts INTEGER NOT NULL DEFAULT 0,
    max_attempts INTEGER NOT NULL, timeout INTEGER NOT NULL, unique_key BLOB NOT NULL,
    token INTEGER NOT NULL DEFAULT 0, pushed_at INTEGER NOT NULL, due_at INTEGER NOT NULL,
    error BLOB NOT NULL DEFAULT x'', rank INTEGER NOT NULL, owner INTEGER NOT NULL DEFAULT 0,
    arguments BLOB NOT NULL, traceparent TEXT NOT NULL DEFAULT '');
  CREATE INDEX in_order ON jobs (queue, state, rank);
  CREATE UNIQUE INDEX by_key ON jobs (queue, unique_key) WHERE unique_key <> x'' AND state < 3;
  CREATE TABLE counts (queue TEXT, state INTEGER, jobs INTEGER, PRIMARY KEY (queue, state)) WITHOUT ROWID;
  CREATE TRIGGER added AFTER INSERT ON jobs BEGIN
    INSERT INTO counts VALUES (new.queue, new.state, 1) ON CONFLICT DO UPDATE SET jobs = jobs + 1;
  END;
  CREATE TRIGGER moved AFTER UPDATE OF state ON jobs BEGIN
    UPDATE counts SET jobs = jobs - 1 WHERE queue = old.queue AND state = old.state;
    INSERT INTO counts VALUES (new.queue, new.state, 1) ON CONFLICT DO UPDATE SET jobs = jobs + 1;
  END;
  CREATE TRIGGER removed AFTER DELETE ON jobs BEGIN
    UPDATE counts SET jobs = jobs - 1 WHERE queue = old.queue AND state = old.state;
  END;
  CREATE TABLE schedules (name TEXT PRIMARY KEY, last_due INTEGER NOT NULL) WITHOUT ROWID;
  PRAGMA user_version = 1;
)";

using bytes = database::bytes;
using row = database::row;

constexpr auto batch = static_cast<std::int64_t>(job_store::batch);

std::int64_t number_of(job_state state) {
  return static_cast<std::int64_t>(state);
}

record record_in(const row& all) {
  return {.id = all.number(0),
          .queue = all.text(1),
          .state = static_cast<job_state>(all.number(2) & 3),
          .call = all.text(3),
          .arguments = all.text(15),
          .priority = all.number(4),
          .attempts = all.number(5),
          .max_attempts = all.number(6),
          .timeout = milliseconds{all.number(7)},
          .unique_key = all.text(8),
          .token = all.number(9),
          .pushed_at = moment{milliseconds{all.number(10)}},
          .due_at = moment{milliseconds{all.number(11)}},
          .error = all.text(12),
          .traceparent = all.text(16)};
}

struct flock byte_at(std::int64_t place) {
  return {.l_type = F_WRLCK, .l_whence = SEEK_SET, .l_start = place, .l_len = 1, .l_pid = 0};
}

} // namespace

presence::presence(const std::filesystem::path& file)
    : file_{open(file.c_str(), O_RDWR | O_CLOEXEC)} {
  std::random_device entropy;
  own_ = std::uniform_int_distribution<std::int64_t>{1, std::int64_t{1} << 60U}(entropy);
  if (auto lock = byte_at(own_); !file_ || fcntl(file_.get(), F_OFD_SETLK, &lock) != 0)
    throw std::system_error{errno, std::generic_category(), file};
}

bool presence::is_alive(std::int64_t owner) const {
  auto lock = byte_at(owner);
  return owner == own_ || fcntl(file_.get(), F_OFD_GETLK, &lock) != 0 || lock.l_type != F_UNLCK;
}

job_tables::job_tables(const std::filesystem::path& file, const presence& self,
                       milliseconds lease_time)
    : db_{file}, owner_{self.own()}, lease_time_{lease_time} {
  db_.use_write_ahead_log();
  db_.execute("PRAGMA synchronous = FULL; PRAGMA journal_size_limit = 16777216");
  begin(/*durable=*/true);
  if (const auto found = db_.number("PRAGMA user_version").value_or(0); found == 0)
    db_.execute(schema);
  else if (found != format)
    throw std::runtime_error{"it is in format " + std::to_string(found) +
                             ", which is unknown here"};

  std::vector<job_id> orphans;
  db_.run(
      "SELECT id, owner FROM counts CROSS JOIN jobs USING (queue, state) WHERE counts.state = 2",
      {}, [&](const row& each) {
        if (!self.is_alive(each.number(1)))
          orphans.push_back(each.number(0));
      });
  for (const auto id : orphans)
    db_.run("UPDATE jobs SET rank = 0 WHERE id = ?", {id});
  commit();
}

void job_tables::begin(bool durable) {
  if (std::exchange(is_durable_, durable) != durable)
    db_.execute(durable ? "PRAGMA synchronous = FULL" : "PRAGMA synchronous = NORMAL");
  // A read that turns into a write would not wait for another process's lock.
  db_.run("BEGIN IMMEDIATE");
  now_ = wall_clock().time_since_epoch().count();
}

void job_tables::commit() {
  db_.run("COMMIT");
}

std::optional<job_id> job_tables::holder_of(std::string_view queue, std::string_view unique_key) {
  if (unique_key.empty())
    return std::nullopt;
  return db_.number("SELECT id FROM jobs INDEXED BY by_key WHERE queue = ? AND unique_key = ? AND "
                    "unique_key <> x'' AND state < 3",
                    {queue, bytes{unique_key}});
}

std::optional<std::int64_t> job_tables::least_rank(std::string_view queue, job_state state) {
  return db_.number("SELECT min(rank) FROM jobs WHERE queue = ? AND state = ?",
                    {queue, number_of(state)});
}

job_id job_tables::push(const record& made, milliseconds delay) {
  if (const auto holder = holder_of(made.queue, made.unique_key))
    return *holder;
  const auto due = now_ + delay.count();
  db_.run("INSERT INTO jobs (queue, state, rank, call, arguments, priority, max_attempts, timeout, "
          "unique_key, pushed_at, due_at, traceparent) VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)",
          {made.queue, number_of(due > now_ ? job_state::delayed : job_state::ready),
           due > now_ ? due : -made.priority, made.call, bytes{made.arguments}, made.priority,
           made.max_attempts, made.timeout.count(), bytes{made.unique_key}, now_, due,
           made.traceparent});
  return db_.last_id();
}

bool job_tables::settle(const verdict& given) {
  using enum verdict::kind;
  const auto [id, token] = given.of;
  if (given.what == done)
    return db_.run("DELETE FROM jobs WHERE id = ? AND token = ? AND state = 2", {id, token}) > 0;
  if (given.what == give_back)
    return db_.run("UPDATE jobs SET state = 0, rank = -priority, attempts = attempts - 1 "
                   "WHERE id = ? AND token = ? AND state = 2",
                   {id, token}) > 0;
  return db_.run("UPDATE jobs SET state = ?3, rank = ?4, due_at = ?4, "
                 "error = iif(?5 = x'', error, ?5), max_attempts = max_attempts + ?6 "
                 "WHERE id = ?1 AND token = ?2 AND state = 2",
                 {id, token, number_of(given.what == bury ? job_state::dead : job_state::delayed),
                  now_ + given.delay.count(), bytes{given.error}, given.what == release ? 1 : 0}) >
         0;
}

/// Returns how many it has buried.
std::uint64_t job_tables::make_due_jobs_ready(std::string_view queue) {
  std::uint64_t buried = 0;
  if (least_rank(queue, job_state::running).value_or(now_ + 1) <= now_) {
    buried =
        db_.run("UPDATE jobs SET state = 3, rank = ?2, error = ?3 WHERE queue = ?1 AND state = 2 "
                "AND rank <= ?2 AND attempts >= max_attempts",
                {queue, now_, bytes{lost_attempt}});
    db_.run("UPDATE jobs SET state = 0, rank = -priority, due_at = ?2, error = ?3 "
            "WHERE queue = ?1 AND state = 2 AND rank <= ?2",
            {queue, now_, bytes{lost_attempt}});
  }
  if (least_rank(queue, job_state::delayed).value_or(now_ + 1) <= now_)
    db_.run("UPDATE jobs SET state = 0, rank = -priority WHERE id IN (SELECT id FROM jobs "
            "WHERE queue = ? AND state = 1 AND rank <= ? ORDER BY rank LIMIT ?)",
            {queue, now_, batch});
  return buried;
}

round_result job_tables::play(const round& asked) {
  const auto lease_end = now_ + lease_time_.count();
  round_result result;
  for (const auto& [held, attempts] : asked.begun)
    db_.run("UPDATE jobs SET attempts = ? WHERE id = ? AND token = ? AND state = 2",
            {attempts, held.id, held.token});
  for (const auto& each : asked.verdicts)
    result.accepted.push_back(settle(each));
  for (const auto& [id, token] : asked.renewals)
    db_.run("UPDATE jobs SET rank = ? WHERE id = ? AND token = ? AND state = 2",
            {lease_end, id, token});
  if (asked.wanted == 0)
    return result;

  result.buried = make_due_jobs_ready(asked.queue);
  result.claimed = list({asked.queue, job_state::ready}, asked.wanted);
  for (std::size_t place = 0; auto& each : result.claimed) {
    each.state = job_state::running;
    each.attempts += place++ < asked.wanted - asked.ahead ? 1 : 0;
    db_.run("UPDATE jobs SET state = 2, rank = ?, owner = ?, attempts = ?, token = ? WHERE id = ?",
            {lease_end, owner_, each.attempts, ++each.token, each.id});
  }
  if (result.claimed.size() < asked.wanted)
    for (const auto state : {job_state::delayed, job_state::running})
      if (const auto end = least_rank(asked.queue, state))
        result.next_change =
            std::min(result.next_change.value_or(milliseconds::max()), milliseconds{*end - now_});
  return result;
}

queue_counts job_tables::count(const std::string& queue) {
  queue_counts found;
  db_.run("SELECT state, jobs FROM counts WHERE queue = ?", {queue},
          [&](const row& each) { found.jobs.at(each.number(0)) = each.number(1); });
  auto oldest = least_rank(queue, job_state::delayed).value_or(now_ + 1);
  // The first job of each priority.
  for (std::optional<std::int64_t> rank = -highest_priority - 1; rank;)
    db_.run("SELECT rank, due_at FROM jobs WHERE queue = ? AND state = 0 AND rank > ? ORDER BY "
            "rank, id LIMIT 1",
            {queue, *std::exchange(rank, std::nullopt)}, [&](const row& first) {
              rank = first.number(0);
              oldest = std::min(oldest, first.number(1));
            });
  if (oldest <= now_)
    found.waiting_since = moment{milliseconds{oldest}};
  return found;
}

std::vector<record> job_tables::list(const selection& which, std::size_t most) {
  std::vector<record> found;
  const auto keep = [&](const row& each) { found.push_back(record_in(each)); };
  if (which.id)
    db_.run("SELECT * FROM jobs WHERE id = ? AND queue = ?", {*which.id, which.queue}, keep);
  else
    db_.run("SELECT * FROM jobs WHERE queue = ? AND state = ? ORDER BY rank, id LIMIT ?",
            {which.queue, number_of(which.state), static_cast<std::int64_t>(most)}, keep);
  return found;
}

std::vector<job_id> job_tables::ids_of(const selection& which) {
  if (which.id)
    return {*which.id};
  std::vector<job_id> ids;
  db_.run("SELECT id FROM jobs WHERE queue = ? AND state = ? ORDER BY rank, id LIMIT ?",
          {which.queue, number_of(which.state), batch},
          [&](const row& each) { ids.push_back(each.number(0)); });
  return ids;
}

std::size_t job_tables::revive(const selection& which) {
  std::size_t count = 0;
  for (const auto id : ids_of(which))
    count += db_.run(
        "UPDATE jobs SET state = 0, rank = -priority, attempts = 0, due_at = ?3, unique_key = "
        "iif(EXISTS (SELECT 1 FROM jobs AS other INDEXED BY by_key WHERE other.queue = ?2 AND "
        "other.unique_key = jobs.unique_key "
        "AND other.unique_key <> x'' AND other.state < 3), x'', unique_key) "
        "WHERE id = ?1 AND queue = ?2 AND state = 3",
        {id, which.queue, now_});
  return count;
}

std::size_t job_tables::remove(const selection& which) {
  std::size_t count = 0;
  for (const auto id : ids_of(which))
    count +=
        db_.run("DELETE FROM jobs WHERE id = ? AND queue = ? AND state <> 2", {id, which.queue});
  return count;
}

firing_result job_tables::fire(const firing& asked) {
  const auto due = asked.due.time_since_epoch().count();
  if (const auto last =
          db_.number("SELECT last_due FROM schedules WHERE name = ?", {asked.schedule});
      last && (!asked.run || *last >= due))
    return {moment{milliseconds{*last}}};
  db_.run("REPLACE INTO schedules VALUES (?, ?)", {asked.schedule, due});
  if (!asked.run)
    return {asked.due};
  if (holder_of(asked.run->queue, asked.run->unique_key))
    return {.last = asked.due, .was_skipped = true};
  push(*asked.run, {});
  return {.last = asked.due, .was_pushed = true};
}

} // namespace troupe::jobs
