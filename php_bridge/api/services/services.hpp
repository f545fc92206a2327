/// `Troupe\Services`: a long-running script's view of its own run.
/// Thread: a PHP thread.
#pragma once

#include "actors/services/service_run.hpp"

#include <memory>

namespace troupe::php {

void register_services_api();

/// That of this thread, or null.
std::shared_ptr<service_run>& current_service_run() noexcept;

/// Call it when an engine request ends, for a run that it has adopted and never left.
void end_adopted_run();

} // namespace troupe::php
