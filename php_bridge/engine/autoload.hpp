/// Lets an autoloader suspend. A second fiber that needs the same class waits for the first.
/// Thread: the main one, while the engine starts.
#pragma once

namespace troupe::php {

/// Call it when the engine has started, after any other hook on autoloading.
void install_autoload_guard();

} // namespace troupe::php
