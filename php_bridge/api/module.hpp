/// The PHP extension that holds Troupe's API. Each family has a stub, and registers what that
/// declares when the engine starts.
#pragma once

#include "config/settings.hpp"
#include "php_bridge/engine/zend.hpp"

namespace troupe::php {

extern zend_module_entry troupe_module;

/// `OxPHP\Async\AsyncException`.
extern zend_class_entry* async_exception;

/// Set before the engine starts, for what the settings leave out of the API.
extern const settings* module_settings;

void register_functions(const zend_function_entry* functions);

void register_server_api();
void register_response_api();
void register_http_request_api();
void register_async_api();
void register_shared_api();
void register_futures_api();
void register_executors_api();

} // namespace troupe::php
