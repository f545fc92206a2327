/// One try at a job, from its claim to its verdict. A run of an interval schedule is one too.
/// Thread: one at a time.
/// Lifetime: it ends exactly once, at the latest when it is destroyed.
#pragma once

#include "actors/core/answer.hpp"
#include "actors/dispatch/job.hpp"
#include "actors/jobs/record.hpp"
#include "config/settings.hpp"

#include <functional>
#include <optional>
#include <string>

namespace troupe::jobs {

class attempt final : public job {
public:
  /// The answer is whether the store took the verdict.
  using ending = std::function<void(verdict, reply<bool>)>;

  attempt(record claimed, const queue_settings& queue, ending on_end)
      : record_{std::move(claimed)}, queue_{queue}, on_end_{std::move(on_end)} {}
  ~attempt() override { end_with_failure("it was taken, and dropped with no verdict"); }

  [[nodiscard]] const record& subject() const noexcept { return record_; }

  // The first verdict stands, and the later ones give false.

  bool decide(verdict::kind what, milliseconds delay = {}, std::string error = {});
  /// It is retried, unless this was its last attempt.
  bool fail(std::string error);

  /// Passes the verdict on. With none, the job is done.
  void end(reply<bool> accepted = {});

  void refuse(refusal reason) noexcept override;
  void lose() noexcept override { end_with_failure("its thread crashed, or was stuck"); }

private:
  void end_with_failure(const char* error) noexcept;

  record record_;
  const queue_settings& queue_;
  ending on_end_;
  std::optional<verdict> verdict_;
};

/// For the log: `job 12 (App\Mailer::send) of queue mail`.
[[nodiscard]] std::string describe(const record& one);

} // namespace troupe::jobs
