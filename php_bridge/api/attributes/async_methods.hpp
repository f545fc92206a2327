/// Applies #[Async] as a file is compiled. The body stays where it is, so that reflection, static
/// variables and line numbers are as for any method. It only gains a first statement:
///
///     if (!is_async_body()) {
///         return submit_async_call(fn () => run_async_body(...func_get_args()), func_get_args());
///     }
///
/// So the method is entered twice: by its caller, and then by `run_async_body` on the executor.
#pragma once

namespace troupe::php {

/// Call it while the module starts, which is before OPcache preloads anything.
void install_async_methods();

/// The attributes, and what a rewritten method calls.
void register_attributes_api();

} // namespace troupe::php
