/// Where session files go when nothing says. PHP would take the temporary directory, which systemd
/// empties whenever the service stops. So under systemd they go in the service's state directory.
/// Thread: the main thread.
#pragma once

namespace troupe::php {

/// Call it before `php_module_startup`, which then fails if the directory cannot be made.
void choose_session_directory();

} // namespace troupe::php
