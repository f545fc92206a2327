/// How the threads of jobs and services find the application's code, having no dispatcher to ask.
/// Thread: such a thread, in its engine request, with no PHP code running.
#pragma once

#include "php_bridge/roles/engine_request.hpp"

#include "php_bridge/engine/boundary.hpp"

namespace troupe::php {

/// Runs `async.bootstrap`. With none, it runs Composer's autoloader, if that is in the document
/// root or beside it. False if it died.
[[nodiscard]] bool run_bootstrap(const engine_request& engine);

/// Calls a static method of the library, with a text and a number. False if it died, of which the
/// engine has logged the cause.
[[nodiscard]] bool call_library(const char* method, std::string_view text, zend_long number);

/// Of the last error, which was fatal.
[[nodiscard]] std::string cause_of_death();

} // namespace troupe::php
