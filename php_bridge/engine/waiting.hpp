/// What a native function needs in order to wait: who is running, and how to give up.
/// Thread: a PHP thread, inside `native`.
#pragma once

#include "actors/workers/worker.hpp"
#include "php_bridge/engine/zend.hpp"

namespace troupe::php {

/// What an interrupted wait throws: `OxPHP\Async\AsyncException`, once the API has declared it.
extern zend_class_entry* async_exception;

/// These two raise during `opcache.preload`, which runs on no worker.
worker& this_worker();

/// The request, task or script that PHP is running now.
coroutine& this_coroutine();

enum class on_request_end : bool {
  /// A request that is out of time dies at once.
  die,
  /// It first gets an `AsyncException`, as a cancelled task does, and a moment to handle it.
  throw_first,
};

/// If the coroutine has been interrupted, leaves the native function in the way that fits the
/// reason. Call it after a wait that ended as `interrupted`.
void check_interruption(on_request_end style = on_request_end::die);

} // namespace troupe::php
