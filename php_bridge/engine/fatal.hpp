/// Keeps a fatal error to the request or task that caused it. The engine assumes that one ends
/// everything on the thread; here the neighbours finish, and then the thread is replaced.
/// Thread: a PHP thread.
#pragma once

#include "php_bridge/engine/boundary.hpp"

#include <string>

namespace troupe {
class worker;
}

namespace troupe::php {

/// Call it while the module starts, ahead of extensions that turn fatal errors into exceptions.
void install_fatal_error_hook();

/// Deals with what a call into the engine left behind: memory that ran out, an uncaught
/// exception, a bailout.
void recover(worker& home);

/// If the engine has bailed out, lets it go on working for the other fibers, and retires the
/// worker.
void note_damage(worker& home);

/// Call it before the engine request ends, which must know of any bailout.
void disclose_damage();

/// Whether the last error of the current context was fatal.
bool died_of_fatal_error();

} // namespace troupe::php
