/// The rows of one entry under `queues`, `schedules` or `services`, and what must hold between
/// them.
/// Lifetime: the rows refer to the entry that they were made for.
#pragma once

#include "config/table.hpp"

#include <string>
#include <vector>

namespace troupe {

/// The queue that runs the schedules.
inline constexpr auto schedules_queue = "schedules";

inline constexpr auto jobs_redis_key = "jobs.redis";

std::vector<setting> queue_table(queue_settings& queue, const std::string& key);
std::vector<setting> jobs_redis_table(store_settings& store, const std::string& key);

/// A key that is not given leaves its member as it is.
std::vector<setting> schedule_table(schedule_settings& schedule, const std::string& key);
std::vector<setting> service_table(service_settings& service, const std::string& key);

// These fill in the defaults, and throw `settings_error`.
void complete_schedule(schedule_settings& schedule);
void complete_service(service_settings& service);

/// Whether it has the shape of a function's name, a class's, or `Class::method`.
[[nodiscard]] bool is_callable_name(std::string_view text);

} // namespace troupe
