/// Revolt, Guzzle and their like run the callbacks of whoever has used them, in whoever waits next.
/// On a thread that requests share, that would be another request. So as their classes are
/// compiled, the few places that reach shared state are made to ask library/Internal/ for the
/// running request's own.
///
/// Nothing milder will do. That state is in private properties, some of them of objects that a
/// container shares, and the libraries offer no way to replace it for one caller. To watch their
/// calls instead, with the engine's observers, would slow every call of every application.
#pragma once

namespace troupe::php {

/// Call it while the module starts, since `opcache.preload` compiles right after that.
void patch_libraries();

} // namespace troupe::php
