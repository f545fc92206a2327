/// Where the embedded PHP is installed. PHP itself knows only where it was built, so these follow
/// the libphp that was loaded.
/// Thread: any, whether or not the engine has started.
#pragma once

#include <filesystem>

namespace troupe::php {

/// It has `bin`, `include` and `lib`.
std::filesystem::path prefix();

/// The `php` command.
std::filesystem::path command();

std::filesystem::path extension_directory();

} // namespace troupe::php
