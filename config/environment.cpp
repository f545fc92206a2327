#include "config/environment.hpp"

#include "config/quantity.hpp"
#include "config/text.hpp"

#include <unistd.h>

#include <algorithm>
#include <array>

namespace troupe {
namespace {

/// OxPHP reads these. A row in the table takes precedence over a name here.
// clang-format off
constexpr auto unsupported_variables = std::to_array<std::string_view>({
    "MAX_QUERY_BODY", "PHP_WORKERS_IDLE_SECONDS", "QUEUE_MAX_WAITING", "QUEUE_MAX_WAITING_BYTES",
    "STATIC_REVALIDATE", "SUPERGLOBALS_ENABLED",
    "SHARED_POISON_STRICT",
    "SHARED_SHUTDOWN_TIMEOUT_SECONDS",
    "SHARED_SOFT_LIMIT_RATIO",
});
// clang-format on

/// OxPHP's `MIN:MAX` asks for a pool that grows. Troupe's has one size, so it takes the larger.
std::string_view fixed_pool(std::string_view workers, std::vector<std::string>& warnings) {
  const auto colon = workers.find(':');
  const auto most = workers.substr(colon + 1);
  if (colon == std::string::npos || !parse_count(workers.substr(0, colon)) || !parse_count(most))
    return workers;
  warnings.push_back("PHP_WORKERS: MIN:MAX is unsupported, and is read as " + std::string{most});
  return most;
}

} // namespace

environment process_environment() {
  environment variables;
  for (char* const* entry = environ; *entry != nullptr; ++entry) {
    const std::string_view pair{*entry};
    if (const auto equals = pair.find('='); equals != std::string::npos)
      variables.emplace(pair.substr(0, equals), pair.substr(equals + 1));
  }
  return variables;
}

std::map<std::string, written> read_variables(const environment& variables,
                                              const std::vector<setting>& table,
                                              std::vector<std::string>& warnings) {
  std::map<std::string, written> values;
  // `OX_SHARED_X` is an older name for `SHARED_X`, which sorts later and so overrides it.
  for (const auto& [given_name, raw] : variables) {
    const auto name = given_name.substr(given_name.starts_with("OX_SHARED_") ? 3 : 0);
    const auto text = trimmed(raw);
    if (name.empty() || text.empty())
      continue;
    if (const auto row = std::ranges::find(table, name, &setting::variable); row != table.end())
      values[row->key] = {
          .text = std::string{name == "PHP_WORKERS" ? fixed_pool(text, warnings) : text},
          .directory = std::filesystem::current_path(),
          .in_variable = true,
          .origin = given_name};
    else if (std::ranges::count(unsupported_variables, name) > 0)
      warnings.push_back(name + " is unsupported, and has no effect");
  }
  return values;
}

} // namespace troupe
