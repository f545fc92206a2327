// A request's working directory is only PHP's, and the imagick extension gives ImageMagick a file's
// name as it was written. So a relative one is made absolute first.

#include "config/text.hpp"
#include "php_bridge/engine/extensions.hpp"
#include "php_bridge/engine/intercept.hpp"
#include "php_bridge/process/process.hpp"

#include <zend_interfaces.h>

#include <algorithm>
#include <array>

namespace troupe::php {
namespace {

zend_class_entry* imagick_class = nullptr;

/// What follows one of these and a colon is not a file's name.
constexpr auto formats_without_file = std::to_array<std::string_view>(
    {"canvas",   "caption", "data",  "fd",      "fractal", "gradient", "granite",
     "hald",     "inline",  "label", "logo",    "magick",  "mpr",      "mpri",
     "netscape", "null",    "pango", "pattern", "plasma",  "print",    "radial-gradient",
     "rose",     "scan",    "scanx", "show",    "win",     "wizard",   "x",
     "xc"});

/// In a name such as `shot-12:30.png`, the colon ends no format.
bool is_image_format(std::string_view word) {
  zval pattern;
  ZVAL_STRINGL(&pattern, word.data(), word.size());
  zend_str_toupper(Z_STRVAL(pattern), word.size());
  zval found{};
  zend_call_method_with_1_params(nullptr, imagick_class, nullptr, "queryformats", &found, &pattern);
  const bool is_known = Z_TYPE(found) == IS_ARRAY && zend_array_count(Z_ARR(found)) > 0;
  zval_ptr_dtor(&found);
  zval_ptr_dtor(&pattern);
  return is_known;
}

/// Where the path starts in `[FORMAT:]PATH`, or `npos` if there is no relative one.
std::size_t relative_path_in(std::string_view name) {
  const auto end = name.find_first_of(":/.");
  const bool has_prefix = end != std::string_view::npos && name[end] == ':';
  const auto prefix = name.substr(0, has_prefix ? end : 0);
  const auto path = name.substr(has_prefix ? end + 1 : 0);
  // A URL has a slash there too, and a dash is a standard stream.
  if (path.empty() || path.starts_with('/') || path == "-" ||
      std::ranges::count(formats_without_file, lower_case(prefix)) > 0)
    return std::string_view::npos;
  return has_prefix && is_image_format(prefix) ? end + 1 : 0;
}

void anchor(zval& name) {
  const auto* given = Z_TYPE_P(&name) == IS_REFERENCE ? Z_REFVAL(name) : &name;
  const char* here = directory_state().cwd;
  if (Z_TYPE_P(given) != IS_STRING || !here)
    return;
  const auto text = view(Z_STR_P(given));
  const auto start = relative_path_in(text);
  if (start == std::string_view::npos)
    return;
  auto* whole = zend_strpprintf(0, "%.*s%s/%s", static_cast<int>(start), Z_STRVAL_P(given), here,
                                Z_STRVAL_P(given) + start);
  zval_ptr_dtor(&name);
  ZVAL_STR(&name, whole);
}

ZEND_NAMED_FUNCTION(with_absolute_names) {
  if (ZEND_NUM_ARGS() == 0)
    return call_original(INTERNAL_FUNCTION_PARAM_PASSTHRU);
  auto* names = ZEND_CALL_ARG(execute_data, 1);
  // Such as an `SplFileInfo`, which becomes a string in place.
  if (zend_string* ignored = nullptr; Z_TYPE_P(names) == IS_OBJECT &&
                                      !zend_parse_arg_str(names, &ignored, false, 1) &&
                                      EG(exception))
    return;
  if (Z_TYPE_P(names) == IS_ARRAY) {
    SEPARATE_ARRAY(names);
    zval* each = nullptr;
    ZEND_HASH_FOREACH_VAL(Z_ARR_P(names), each) {
      anchor(*each);
    }
    ZEND_HASH_FOREACH_END();
  } else {
    anchor(*names);
  }
  call_original(INTERNAL_FUNCTION_PARAM_PASSTHRU);
}

} // namespace

void install_imagick_directory() {
  imagick_class = find_in<zend_class_entry>(CG(class_table), "imagick");
  if (!imagick_class)
    return;
  for (const auto* name : {"__construct", "pingimage", "readimage", "readimages",
                           "setimagefilename", "writeimage", "writeimages"})
    if (auto* method = find_in<zend_function>(&imagick_class->function_table, name))
      intercept(*method, with_absolute_names);
}

} // namespace troupe::php
