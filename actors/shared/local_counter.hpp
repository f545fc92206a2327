/// A counter in this process. One atomic instruction does an actor's work.
/// Thread: any.
#pragma once

#include "actors/shared/counter.hpp"
#include "actors/shared/scalar.hpp"

#include <atomic>

namespace troupe::shared {

class local_counter final : public counter {
public:
  static constexpr std::size_t own_bytes = 256;

  local_counter(std::shared_ptr<account> holdings, std::int64_t initial) noexcept
      : counter{std::move(holdings)}, number_{initial} {}

  [[nodiscard]] report describe() const override {
    const auto now = number_.load();
    return {{{.name = "value", .content = now, .is_stored = true}},
            {{.name = "counter_value",
              .help = "The counter's number.",
              .number = 1.0 * now,
              .is_stored = true}}};
  }
  [[nodiscard]] sample peek(std::size_t /*most_items*/) const override {
    return {{{.content = value_of(number_.load())}}};
  }

private:
  void deliver(message&& asked) override { asked.respond(apply(asked)); }

  std::int64_t apply(message& asked) noexcept {
    constexpr auto relaxed = std::memory_order_relaxed;
    switch (asked.what) {
    case action::set:
      return number_.exchange(asked.operand, relaxed);
    case action::add:
      return number_.fetch_add(asked.operand, relaxed);
    case action::compare_and_set:
      number_.compare_exchange_strong(asked.expected, asked.operand, relaxed);
      return asked.expected;
    case action::get:
      break;
    }
    return number_.load(relaxed);
  }

  std::atomic<std::int64_t> number_;
};

} // namespace troupe::shared
