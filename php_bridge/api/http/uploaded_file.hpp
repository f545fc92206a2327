/// `OxPHP\Http\UploadedFile`: the entries of `$_FILES`, as objects.
/// Thread: a PHP thread, inside `native`.
#pragma once

#include "php_bridge/engine/boundary.hpp"
#include "php_bridge/request/request.hpp"

namespace troupe::php {

void register_uploaded_file();

/// A list of the files in that field. With a null `field`, of all of them.
owned uploaded_files(request& from, const zend_string* field);

} // namespace troupe::php
