/// A value that only the holder of its lock reads and writes.
/// Thread: any.
#pragma once

#include "actors/shared/locked_entry.hpp"

namespace troupe::shared {

class mutex final : public locked_entry {
public:
  explicit mutex(const std::shared_ptr<account>& holdings)
      : locked_entry{entry_type::mutex, holdings} {}

  [[nodiscard]] report describe() const override;
};

} // namespace troupe::shared
