/// A request or task that a worker has started. If the thread faults, the job is told.
/// Thread: its worker's.
#pragma once

#include "actors/core/on_fault.hpp"
#include "actors/dispatch/job.hpp"

namespace troupe {

class running_job final : fault_cleanup {
public:
  explicit running_job(job& work) noexcept : work_{work} {}

private:
  void run() override { work_.lose(); }

  job& work_;
};

} // namespace troupe
