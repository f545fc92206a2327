/// A map whose values are in this process.
/// Thread: any.
#pragma once

#include "actors/core/actor.hpp"
#include "actors/shared/map.hpp"

#include <array>
#include <atomic>
#include <memory>

namespace troupe::shared {

class local_map final : public map {
public:
  /// Mostly its actor and its versions.
  static constexpr std::size_t own_bytes = 2560;
  /// What a key counts for, besides its text and its value.
  static constexpr std::size_t key_bytes = 160;

  /// Keys that expire unread are freed on the thread of `timer_loop`.
  local_map(const std::shared_ptr<account>& holdings, std::optional<std::size_t> max_entries,
            std::shared_ptr<loop> timer_loop);

  [[nodiscard]] report describe() const override;
  [[nodiscard]] sample peek(std::size_t most_items) const override;
  void deliver(message&& what) override;

private:
  class table;

  /// Keys share them by their hash, so that a write leaves most cached reads good.
  using versions = std::array<std::atomic<std::uint64_t>, 64>;

  [[nodiscard]] std::optional<content> look_up(key_view which) const override;

  template <class Outcome, class Question>
  [[nodiscard]] Outcome ask(Question question) const;

  std::shared_ptr<versions> versions_ = std::make_shared<versions>();
  std::shared_ptr<actor<table, message>> actor_;
};

} // namespace troupe::shared
