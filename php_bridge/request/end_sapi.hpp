/// Ends a fiber's share of the SAPI, which the engine ends only with a whole engine request.
/// Thread: a PHP thread, on the fiber of a request or task.
#pragma once

namespace troupe::php {

/// Frees the current context's output buffers, headers, body and uploads.
void end_sapi();

} // namespace troupe::php
