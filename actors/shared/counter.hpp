/// A number between any threads, as its users see it. Where it is kept is up to a subclass.
/// Thread: any.
#pragma once

#include "actors/core/answer.hpp"
#include "actors/shared/entry.hpp"

#include <cstdint>

namespace troupe::shared {

class counter : public entry {
public:
  enum class action : std::uint8_t { get, set, add, compare_and_set };

  /// The answer is the number as it was before. Sums wrap.
  struct message {
    action what = action::get;
    std::int64_t operand = 0;
    std::int64_t expected = 0;
    reply<std::int64_t> respond{};
  };

  void tell(message&& asked) {
    count_op();
    deliver(std::move(asked));
  }

protected:
  explicit counter(std::shared_ptr<account> holdings) noexcept
      : entry{entry_type::counter, std::move(holdings)} {}

private:
  virtual void deliver(message&& asked) = 0;
};

} // namespace troupe::shared
