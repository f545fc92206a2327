/// A setting that cannot be used. `what()` is one line: where it was written, and what to fix.
#pragma once

#include <stdexcept>
#include <string>

namespace troupe {

class settings_error : public std::runtime_error {
public:
  settings_error(const std::string& origin, const std::string& problem)
      : std::runtime_error{origin + ": " + problem} {}
};

} // namespace troupe
