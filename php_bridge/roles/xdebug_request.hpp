/// To Xdebug, as to the engine, a worker is one endless request. This gives a request, task or job
/// on a fiber its own copy of Xdebug's globals, so that it has its own trigger and its own session.
/// Thread: its PHP thread. Without Xdebug, nothing here does anything.
#pragma once

namespace troupe::php::xdebug_request {

/// Call these before Xdebug starts, and once it has.
void prepare();
void install();

/// Call these before an engine request starts, and as it ends.
void prepare_thread();
void end_all();

/// On the fiber, where `begin` may bail out. The session lasts until the Fibers that it started
/// have ended too.
void begin();
void end();

} // namespace troupe::php::xdebug_request
