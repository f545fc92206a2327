/// PHP only warns of an ini file that it cannot parse, or an extension that it cannot load, and
/// starts without them. This makes each an error.
/// Thread: the main thread, once the engine has started.
#pragma once

#include "config/settings.hpp"

namespace troupe::php {

/// Throws `std::runtime_error` if the settings name an extension that cannot work here. This one
/// comes before the engine starts.
void refuse_unsafe_extensions(const named_texts& ini, const std::string& origin);

/// Throws `std::runtime_error`, naming the file or the extension.
void check_ini_files_and_extensions(const settings& config);

} // namespace troupe::php
