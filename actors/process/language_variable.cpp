#include "actors/process/language_variable.hpp"

#include <libintl.h>

#include <array>
#include <cstdlib>
#include <string_view>

// NOLINTBEGIN(concurrency-mt-unsafe): see the header.

namespace troupe {
namespace {

constexpr std::string_view name = "LANGUAGE=";

/// Its last byte is never written, so a thread that reads it meanwhile finds an end.
std::array<char, 1024> entry{};

void write(std::string_view languages) {
  const auto value = entry.begin() + name.size();
  value[languages.copy(value, entry.size() - name.size() - 2)] = '\0';
}

} // namespace

void reserve_language_variable() {
  name.copy(entry.data(), name.size());
  use_original_language();
  putenv(entry.data());
}

const std::optional<std::string>& original_language() {
  static const auto original = [] {
    const char* given = getenv("LANGUAGE");
    return given ? std::optional<std::string>{given} : std::nullopt;
  }();
  return original;
}

void use_own_language() {
  static std::string last;
  const char* own = getenv("LANGUAGE");
  const std::string_view wanted = own ? own : "";
  write(wanted);
  if (wanted == last)
    return;
  last = wanted;
  // This empties libc's cache of translations, which takes no notice of the variable.
  textdomain(textdomain(nullptr));
}

void use_original_language() {
  write(original_language().value_or(""));
}

} // namespace troupe

// NOLINTEND(concurrency-mt-unsafe)
