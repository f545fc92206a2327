/// The process's Shared entries.
/// Thread: any.
#pragma once

#include "config/settings.hpp"

namespace troupe::shared {

class registry {
public:
  explicit registry(const shared_settings& config) : config_{config} {}

  /// For shutdown. It may be called more than once.
  void close_all() {}

private:
  const shared_settings& config_;
};

} // namespace troupe::shared
