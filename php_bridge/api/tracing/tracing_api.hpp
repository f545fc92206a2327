/// The `oxphp_apm_*` functions, `#[Trace]` and decorators.
/// Thread: `register_tracing_api` on the main one; the rest on a PHP thread.
#pragma once

namespace troupe::php {

void register_tracing_api();

/// Whether any context of the thread has made a decorator.
[[nodiscard]] bool has_decorators() noexcept;

/// An engine call, for the running context's end.
void forget_decorators();

} // namespace troupe::php
