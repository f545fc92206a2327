/// A number between any threads, as its users see it: a Counter, an Atomic or a Flag. Where it is
/// kept is up to a subclass.
/// Thread: any.
#pragma once

#include "actors/core/answer.hpp"
#include "actors/shared/entry.hpp"

#include <cstdint>
#include <optional>

namespace troupe::shared {

class counter : public entry {
public:
  /// The last three are for an Atomic, which no store keeps.
  enum class action : std::uint8_t { get, set, add, compare_and_set, bit_and, bit_or, bit_xor };

  /// The answer is the number as it was before. Sums wrap.
  struct operation {
    action what = action::get;
    std::int64_t operand = 0;
    std::int64_t expected = 0;
    reply<std::int64_t> respond{};
  };

  /// Does it and returns the answer, if the number is in this process. Otherwise `tell` it.
  [[nodiscard]] std::optional<std::int64_t> apply_now(const operation& asked) {
    const auto before = apply_here(asked);
    if (before)
      count_op();
    return before;
  }

  void tell(operation&& asked) {
    count_op();
    pass_on(std::move(asked));
  }

protected:
  using entry::entry;

private:
  virtual std::optional<std::int64_t> apply_here(const operation& /*asked*/) { return {}; }
  virtual void pass_on(operation&& asked) = 0;
};

} // namespace troupe::shared
