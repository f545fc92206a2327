/// How many executor tasks may have a fiber at once. Each stack takes two of the mappings that the
/// kernel allows the process, so the budget is for all threads together.
/// Thread: any.
#pragma once

#include <cstddef>

namespace troupe::fiber_budget {

/// Stacks of any use, spare ones too. With that many, a tenth of the mappings is left.
[[nodiscard]] std::size_t most_stacks();

/// False if executor tasks have their share of the stacks, which is half.
[[nodiscard]] bool has_room();

/// Counts a task that starts, whether or not there is room, and one that has ended.
void take() noexcept;
void give_back() noexcept;

} // namespace troupe::fiber_budget
