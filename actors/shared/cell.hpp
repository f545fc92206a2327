/// A Counter, Atomic or Flag in this process. Its work is so short that a lock does for a mailbox.
/// Thread: any.
#pragma once

#include "actors/shared/counter.hpp"
#include "actors/shared/route.hpp"

#include <mutex>
#include <variant>

namespace troupe::shared {

class cell final : public counter {
public:
  static constexpr std::size_t own_bytes = 256;

  struct arrive {
    std::int64_t number = 0;
  };

  using message = std::variant<operation, arrive, stand_in<cell>, move_to<cell>>;

  cell(const std::shared_ptr<account>& holdings, entry_type type, std::int64_t initial) noexcept
      : counter{type, holdings}, route_{holdings.get()}, number_{initial} {}

  void deliver(message&& what);

  [[nodiscard]] report describe() const override;
  [[nodiscard]] sample peek(std::size_t most_items) const override;

private:
  std::optional<std::int64_t> apply_here(const operation& asked) override;
  void pass_on(operation&& asked) override { deliver(std::move(asked)); }

  void on(operation&& asked) { asked.respond(apply(asked)); }
  void on(arrive contents);
  void on(move_to<cell>&& order);
  std::int64_t apply(const operation& asked) noexcept;
  [[nodiscard]] std::int64_t last_seen() const;

  mutable std::mutex mutex_;
  route<cell> route_;
  std::int64_t number_;
};

} // namespace troupe::shared
