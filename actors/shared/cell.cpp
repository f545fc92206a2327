#include "actors/shared/cell.hpp"

#include "actors/core/on_fault.hpp"
#include "actors/shared/scalar.hpp"

namespace troupe::shared {

void cell::deliver(message&& what) {
  const vital_section inside;
  const std::scoped_lock lock{mutex_};
  const auto handle = [this]<class Own>(Own&& own) { this->on(std::forward<Own>(own)); };
  std::visit([&](auto& each) { route_.deliver(std::move(each), handle); }, what);
}

std::optional<std::int64_t> cell::apply_here(const operation& asked) {
  const vital_section inside;
  const std::scoped_lock lock{mutex_};
  return route_.is_away() ? std::nullopt : std::optional{apply(asked)};
}

void cell::on(arrive contents) {
  number_ = contents.number;
  route_.point_at(nullptr);
}

void cell::on(move_to<cell>&& order) {
  route_.point_at(std::move(order.there));
  route_.forward(arrive{number_});
}

std::int64_t cell::apply(const operation& asked) noexcept {
  const auto before = number_;
  switch (asked.what) {
  case action::get:
    break;
  case action::set:
    number_ = asked.operand;
    break;
  case action::add:
    number_ = static_cast<std::int64_t>(static_cast<std::uint64_t>(before) + asked.operand);
    break;
  case action::compare_and_set:
    number_ = before == asked.expected ? asked.operand : before;
    break;
  case action::bit_and:
    number_ &= asked.operand;
    break;
  case action::bit_or:
    number_ |= asked.operand;
    break;
  case action::bit_xor:
    number_ ^= asked.operand;
    break;
  }
  return before;
}

std::int64_t cell::last_seen() const {
  const std::scoped_lock lock{mutex_};
  return number_;
}

report cell::describe() const {
  const auto now = last_seen();
  if (type() == entry_type::flag)
    return {{{.name = "set", .content = now != 0, .is_stored = true}}};
  report made{{{.name = "value", .content = now, .is_stored = true}}};
  if (type() == entry_type::counter)
    made.measurements.push_back({.name = "counter_value",
                                 .help = "The counter's number.",
                                 .number = 1.0 * now,
                                 .is_stored = true});
  return made;
}

sample cell::peek(std::size_t /*most_items*/) const {
  const auto now = last_seen();
  return {{{.content = type() == entry_type::flag ? value_of(now != 0) : value_of(now)}}};
}

} // namespace troupe::shared
