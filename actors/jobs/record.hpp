/// A durable job, and what may become of it, as plain data.
#pragma once

#include <array>
#include <chrono>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

namespace troupe::jobs {

using std::chrono::milliseconds;
using job_id = std::int64_t;
using moment = std::chrono::sys_time<milliseconds>;

inline moment wall_clock() noexcept {
  return std::chrono::floor<milliseconds>(std::chrono::system_clock::now());
}

/// The stores keep these numbers.
enum class job_state : std::uint8_t { ready, delayed, running, dead };
inline constexpr auto state_names =
    std::to_array<std::string_view>({"ready", "delayed", "running", "dead"});

inline std::optional<job_state> state_named(std::string_view name) noexcept {
  for (std::size_t each = 0; each < state_names.size(); ++each)
    if (state_names[each] == name)
      return static_cast<job_state>(each);
  return std::nullopt;
}

inline constexpr std::int64_t highest_priority = 100;

struct record {
  job_id id = 0;
  std::string queue{};
  job_state state = job_state::ready;
  std::string call{};
  /// A PHP array, in a value's `stored_form`. Empty for none.
  std::string arguments{};
  std::int64_t priority = 0;
  /// Those that have been claimed, and how many may be.
  std::int64_t attempts = 0;
  std::int64_t max_attempts = 1;
  /// Zero is no limit.
  milliseconds timeout{};
  /// Empty for none.
  std::string unique_key{};
  /// It rises with each claim, so it tells the present attempt from earlier ones.
  std::int64_t token = 0;
  moment pushed_at{};
  /// When it became ready, or will.
  moment due_at{};
  /// Of the last failure.
  std::string error{};
  /// Of the span that pushed it. Empty for none.
  std::string traceparent{};
};

/// The right to settle one attempt.
struct lease {
  job_id id = 0;
  std::int64_t token = 0;

  auto operator<=>(const lease&) const = default;
};

struct verdict {
  enum class kind : std::uint8_t {
    done,
    /// It failed, and runs again after `delay`.
    retry,
    /// The same, at its own wish. That allows it one more attempt.
    release,
    /// It was stopped through no fault of its own, so the attempt does not count, and it keeps its
    /// place. `delay` is how long its consumer claims no other.
    give_back,
    bury,
  };

  lease of{};
  kind what = kind::done;
  milliseconds delay{};
  std::string error{};
};

struct queue_counts {
  /// By state.
  std::array<std::uint64_t, state_names.size()> jobs{};
  /// When the job that has waited longest was due.
  std::optional<moment> waiting_since{};
};

/// What a lapsed lease leaves as a job's error.
inline constexpr auto lost_attempt = "its daemon was lost while it ran";

} // namespace troupe::jobs
