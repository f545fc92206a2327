/// The SQLite store's format, and each of `job_store`'s operations on it. The caller has the
/// transaction.
/// Thread: one at a time.
#pragma once

#include "actors/core/descriptor.hpp"
#include "actors/jobs/database.hpp"
#include "actors/jobs/job_store.hpp"

namespace troupe::jobs {

/// Shows other processes that this one lives, by a lock on one byte of a file.
class presence {
public:
  explicit presence(const std::filesystem::path& file);

  [[nodiscard]] std::int64_t own() const noexcept { return own_; }
  [[nodiscard]] bool is_alive(std::int64_t owner) const;

private:
  descriptor file_;
  std::int64_t own_;
};

class job_tables {
public:
  /// Makes the tables, if the file is empty. It ends the leases of processes that have ended.
  job_tables(const std::filesystem::path& file, const presence& self, milliseconds lease_time);

  /// What is not `durable` outlasts the process, but perhaps not a power cut.
  void begin(bool durable);
  void commit();

  job_id push(const record& made, milliseconds delay);
  round_result play(const round& asked);
  queue_counts count(const std::string& queue);
  std::vector<record> list(const selection& which, std::size_t most);
  std::size_t revive(const selection& which);
  std::size_t remove(const selection& which);
  firing_result fire(const firing& asked);

private:
  bool settle(const verdict& given);
  std::uint64_t make_due_jobs_ready(std::string_view queue);
  std::optional<job_id> holder_of(std::string_view queue, std::string_view unique_key);
  std::optional<std::int64_t> least_rank(std::string_view queue, job_state state);
  std::vector<job_id> ids_of(const selection& which);

  database db_;
  std::int64_t owner_;
  milliseconds lease_time_;
  /// Of the transaction, in milliseconds since 1970.
  std::int64_t now_ = 0;
  bool is_durable_ = true;
};

} // namespace troupe::jobs
