/// An Atomic or a Flag: one word that threads use directly.
/// Thread: any.
#pragma once

#include "actors/shared/entry.hpp"
#include "actors/shared/scalar.hpp"

#include <atomic>
#include <concepts>

namespace troupe::shared {

template <class Word>
class cell final : public entry {
public:
  static constexpr std::size_t own_bytes = 256;

  cell(std::shared_ptr<account> holdings, Word initial) noexcept
      : entry{is_flag ? entry_type::flag : entry_type::atomic, std::move(holdings)}, word_{
                                                                                         initial} {}

  /// For one operation.
  [[nodiscard]] std::atomic<Word>& use() noexcept {
    count_op();
    return word_;
  }

  [[nodiscard]] report describe() const override {
    return {{{.name = is_flag ? "set" : "value", .content = word_.load(), .is_stored = true}}};
  }

  [[nodiscard]] sample peek(std::size_t /*most_items*/) const override {
    return {{{.content = value_of(word_.load())}}};
  }

private:
  static constexpr bool is_flag = std::same_as<Word, bool>;

  std::atomic<Word> word_;
};

} // namespace troupe::shared
