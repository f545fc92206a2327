#include "actors/jobs/attempt.hpp"

#include <spdlog/spdlog.h>

namespace troupe::jobs {

std::string describe(const record& one) {
  return one.id == 0 ? "schedule " + one.unique_key
                     : fmt::format("job {} ({}) of queue {}", one.id, one.call, one.queue);
}

bool attempt::decide(verdict::kind what, milliseconds delay, std::string error) {
  constexpr std::size_t longest_error = 16'384;
  if (verdict_)
    return false;
  error.resize(std::min(error.size(), longest_error));
  verdict_ = verdict{{record_.id, record_.token}, what, delay, std::move(error)};
  return true;
}

bool attempt::fail(std::string error) {
  const bool is_last = record_.attempts >= record_.max_attempts;
  const auto doublings = std::clamp<std::int64_t>(record_.attempts - 1, 0, 30);
  const auto factor = std::int64_t{1} << doublings;
  const auto pause =
      queue_.backoff > queue_.max_backoff / factor ? queue_.max_backoff : queue_.backoff * factor;
  const auto delay = is_last ? 0ms : pause;
  const auto cause = error.substr(0, error.find("\n#0 "));
  if (record_.id == 0 || verdict_)
    spdlog::error("{} failed: {}", describe(record_), cause);
  else if (is_last)
    spdlog::error("{} failed, and is a dead letter: {}", describe(record_), cause);
  else
    spdlog::warn("{} failed in attempt {} of {}, and runs again in {} ms: {}", describe(record_),
                 record_.attempts, record_.max_attempts, delay.count(), cause);
  return decide(is_last ? verdict::kind::bury : verdict::kind::retry, delay, std::move(error));
}

void attempt::end(reply<bool> accepted) {
  if (on_end_)
    std::exchange(on_end_, nullptr)(verdict_.value_or(verdict{{record_.id, record_.token}}),
                                    std::move(accepted));
  decide(verdict::kind::done);
}

// Without the pause it would be claimed again at once, for threads that do not boot.
void attempt::refuse(refusal reason) noexcept {
  decide(verdict::kind::give_back, reason == refusal::pool_unavailable ? 1s : 0s);
  end();
}

void attempt::end_with_failure(const char* error) noexcept {
  if (!verdict_)
    fail(error);
  end();
}

} // namespace troupe::jobs
