/// libc's gettext reads `LANGUAGE` straight from the process's environment, past our `getenv`. So
/// the environment gets an entry that is rewritten in place, for the length of a translation.
/// Thread: any, but one at a time.
#pragma once

#include <optional>
#include <string>

namespace troupe {

/// Call it before there are other threads.
void reserve_language_variable();

/// What the process started with. PHP and its children are shown this, and never that entry.
const std::optional<std::string>& original_language();

/// Has libc translate by the caller's `LANGUAGE`, until the other is called.
void use_own_language();
void use_original_language();

} // namespace troupe
