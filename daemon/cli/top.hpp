/// `troupe top`, which asks a running daemon's internal server.
/// Thread: the main one.
#pragma once

#include <filesystem>
#include <string>

namespace troupe {

struct top_command {
  /// Empty for `internal.listen`.
  std::string address;
  bool once = false;
};

/// On a terminal it goes on until it is interrupted. Throws one line for the operator.
int show_top(const std::filesystem::path& file, const top_command& asked);

} // namespace troupe
