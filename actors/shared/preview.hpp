/// What an entry holds, as a line of text for an operator. It needs no PHP thread.
/// Thread: any.
#pragma once

#include "actors/shared/entry.hpp"

#include <string>

namespace troupe::shared {

struct preview_limits {
  std::size_t string_bytes = 0;
  /// For each array, and for the entry itself.
  std::size_t items = 0;
};

/// Empty for a type that has nothing to show beyond its facts.
std::string preview(const entry& subject, preview_limits limits);

std::string preview(const value& content, preview_limits limits);

} // namespace troupe::shared
