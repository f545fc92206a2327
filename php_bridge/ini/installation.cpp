#include "php_bridge/ini/installation.hpp"

#include "php_bridge/engine/zend.hpp"

#include <dlfcn.h>
#include <php_main.h>

namespace troupe::php {
namespace {

namespace fs = std::filesystem;

fs::path from_libphp(const char* path) {
  Dl_info library{};
  dladdr(php_version(), &library);
  return fs::weakly_canonical(fs::path{library.dli_fname}.parent_path() / path);
}

} // namespace

fs::path prefix() {
  return from_libphp("..");
}

fs::path command() {
  return prefix() / "bin/php";
}

fs::path extension_directory() {
  return from_libphp(TROUPE_EXTENSIONS_FROM_LIBPHP);
}

} // namespace troupe::php
