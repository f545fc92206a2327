#include "actors/executors/fiber_budget.hpp"

#include <atomic>
#include <fstream>

namespace troupe::fiber_budget {
namespace {

std::atomic<std::size_t> tasks = 0;

std::size_t most_mappings() {
  constexpr std::size_t kernel_default = 65530;
  std::size_t most = 0;
  return std::ifstream{"/proc/sys/vm/max_map_count"} >> most ? most : kernel_default;
}

} // namespace

std::size_t most_stacks() {
  static const auto most = most_mappings() / 10 * 9 / 2;
  return most;
}

// A stack that has been used takes memory that no limit counts, however many mappings there are.
bool has_room() {
  constexpr std::size_t most_tasks = 16384;
  return tasks.load(std::memory_order_relaxed) < std::min(most_stacks() / 2, most_tasks);
}

void take() noexcept {
  tasks.fetch_add(1, std::memory_order_relaxed);
}

void give_back() noexcept {
  tasks.fetch_sub(1, std::memory_order_relaxed);
}

} // namespace troupe::fiber_budget
