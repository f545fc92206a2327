/// Starts the embedded PHP. This is the daemon's whole view of the bridge; it names no Zend type.
/// Thread: the main thread, before any worker starts.
/// Lifetime: one in a process. Destroy it after the runtime, and keep `config` until then.
#pragma once

#include "actors/supervisor/engine.hpp"
#include "config/settings.hpp"
#include "php_bridge/engine/purpose.hpp"

#include <filesystem>
#include <memory>
#include <string>

namespace troupe::php {

/// Throws `std::runtime_error`, with one line for the operator, if PHP cannot start.
std::unique_ptr<engine> embed(const settings& config, purpose use);

/// The embedded PHP's version, such as `8.4.29`.
std::string version();

/// One of the programs, such as `phpize`, that were installed with the embedded PHP.
std::filesystem::path program(const char* name);

} // namespace troupe::php
