#include "actors/process/environment.hpp"

#include "actors/process/process_state.hpp"

#include <unistd.h>

#include <cstdlib>

namespace troupe {
namespace {

std::string_view name_in(std::string_view line) noexcept {
  return line.substr(0, line.find('='));
}

} // namespace

std::vector<std::string> environment_lines() {
  const auto& changes = current_process_state().environment;
  std::vector<std::string> lines;
  for (char** each = environ; each && *each; ++each)
    if (!changes.contains(name_in(*each)))
      lines.emplace_back(*each);
  for (const auto& [name, value] : changes)
    if (value)
      lines.push_back(name + '=' + *value);
  return lines;
}

} // namespace troupe

/// Libraries read their variables here too: libcurl its proxy, and libpq its password.
extern "C" char* getenv(const char* name) noexcept {
  using namespace troupe;
  if (has_process_state()) {
    const auto& changes = current_process_state().environment;
    if (const auto found = changes.find(std::string_view{name}); found != changes.end())
      return found->second ? const_cast<char*>(found->second->c_str()) : nullptr;
  }
  // The sanitizers call this before `dlsym` or their own `strncmp` would work.
  for (char** each = environ; each && *each; ++each) {
    std::size_t same = 0;
    while (name[same] != '\0' && name[same] == (*each)[same])
      ++same;
    if (name[same] == '\0' && (*each)[same] == '=')
      return *each + same + 1;
  }
  return nullptr;
}
