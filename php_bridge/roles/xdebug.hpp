/// Makes room for Xdebug, if it is loaded. It keeps Xdebug's handler of errors behind Troupe's, and
/// the time limits away from a request that is being debugged.
/// Thread: the main one.
#pragma once

namespace troupe::php::xdebug {

/// Call it as the module starts, before any other hook on errors.
void prepare();

/// Call it once the engine has started, after every other hook on errors.
void install();

} // namespace troupe::php::xdebug
