#include "php_bridge/ini/extension_names.hpp"

#include "config/text.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <stdexcept>

namespace troupe::php {
namespace {

constexpr auto refused = std::to_array<refused_extension>({
    {"imap", "it is not thread-safe, since its c-client library keeps global state"},
    {"newrelic", "it is not thread-safe"},
    {"pcov", "it is not thread-safe, since each request changes the compiler of every thread"},
});

} // namespace

std::string extension_name(std::string_view written) {
  const auto file = written.substr(written.rfind('/') + 1);
  return lower_case(trimmed(file.substr(0, file.find('.'))));
}

std::span<const refused_extension> refused_extensions() {
  return refused;
}

void refuse_if_unsafe(std::string_view written, const std::string& origin) {
  const auto name = extension_name(written);
  const auto* found = std::ranges::find(refused, name, &refused_extension::name);
  if (found != refused.end())
    throw std::runtime_error{
        fmt::format("{}: the extension {} is refused: {}", origin, name, found->reason)};
}

} // namespace troupe::php
