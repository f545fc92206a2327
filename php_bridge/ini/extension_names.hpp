/// What Troupe knows of an extension by its name alone.
/// Thread: any, whether or not the engine has started.
#pragma once

#include <span>
#include <string>
#include <string_view>

namespace troupe::php {

/// `xdebug` for `/opt/Xdebug.so`, or any other way of writing it in php.ini.
std::string extension_name(std::string_view written);

struct refused_extension {
  std::string_view name;
  std::string_view reason;
};

/// Those that are known not to be thread-safe.
std::span<const refused_extension> refused_extensions();

/// Throws `std::runtime_error`, which begins with `origin`, if it is one of those.
void refuse_if_unsafe(std::string_view written, const std::string& origin);

} // namespace troupe::php
