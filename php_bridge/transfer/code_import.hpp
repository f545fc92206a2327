/// Gives an async thread what a dispatcher has declared. Functions, constants and autoloaders come
/// at once, since PHP has no way to ask for them later; a class comes when it is first used.
/// Thread: one async thread, inside `native`.
#pragma once

#include "php_bridge/transfer/manifest.hpp"

namespace troupe::php {

enum class code_import : bool { done, needs_fresh_thread };

/// May suspend. On a thread that has imported nothing yet, a clash is thrown as `code_clash`.
[[nodiscard]] code_import import_code(const manifest& newest);

/// Null unless a dispatcher has a class with this key. It serves as the first autoloader.
zend_class_entry* declare_imported_class(std::string_view key);

/// In the order of import. Empty on other threads.
const std::vector<const class_entry*>& imported_classes() noexcept;

} // namespace troupe::php
