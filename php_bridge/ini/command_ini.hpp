/// Gives the `php` command the server's extensions. They go in an ini file that the environment
/// names, since options would not reach the PHP that it starts in turn.
/// Thread: the main one, before any other starts.
#pragma once

#include "config/settings.hpp"

namespace troupe::php {

/// Writes that file, from `php.ini` of the settings, and adds it to `PHP_INI_SCAN_DIR`.
/// Throws `std::runtime_error`.
void export_command_ini(const named_texts& ini);

/// Takes it out again, for a Troupe that such a command has started.
void drop_command_ini();

} // namespace troupe::php
