/// While two servers overlap, an entry's contents are in one of them, and its twin in the other
/// passes messages on. Each type that can move takes `stand_in`, `move_to` and an `arrive` of its
/// own.
/// Thread: its actor's.
#pragma once

#include "actors/shared/account.hpp"

#include <concepts>
#include <memory>
#include <optional>
#include <utility>

namespace troupe::shared {

/// Another server, as the entries of one type see it.
/// Thread: any.
template <class Owner>
class peer {
public:
  /// To the twin there. A message that makes sense only here is dropped.
  virtual void forward(entry_id target, typename Owner::message&& what) = 0;

protected:
  ~peer() = default;
};

/// For a twin that is new: the contents are there.
template <class Owner>
struct stand_in {
  std::shared_ptr<peer<Owner>> there;
};

/// The entry forwards an `arrive` with its contents, and then its waiters, in their order.
template <class Owner>
struct move_to {
  std::shared_ptr<peer<Owner>> there;
};

template <class Owner>
class route {
public:
  /// With no account it is that of the names, whose id is 0.
  explicit route(account* holdings = nullptr) noexcept : holdings_{holdings} {}

  [[nodiscard]] bool is_away() const noexcept { return there_ != nullptr; }
  [[nodiscard]] entry_id id() const noexcept { return holdings_ ? holdings_->id() : 0; }

  /// Calls `handle` with a message that is for the contents here.
  template <class Message>
  void deliver(Message&& what, auto handle) {
    if constexpr (std::same_as<Message, stand_in<Owner>>) {
      point_at(std::move(what.there));
    } else if constexpr (std::same_as<Message, typename Owner::arrive>) {
      handle(std::forward<Message>(what));
      if (!there_ && next_move_)
        handle(*std::exchange(next_move_, std::nullopt));
    } else if (!there_) [[likely]] {
      handle(std::forward<Message>(what));
    } else if constexpr (std::same_as<Message, move_to<Owner>>) {
      next_move_ = std::forward<Message>(what);
    } else {
      forward(std::forward<Message>(what));
    }
  }

  /// With null, the contents are here.
  void point_at(std::shared_ptr<peer<Owner>> there) noexcept {
    there_ = std::move(there);
    if (holdings_)
      holdings_->is_away = is_away();
  }

  void forward(auto what) const { there_->forward(id(), std::move(what)); }

private:
  account* holdings_;
  std::shared_ptr<peer<Owner>> there_;
  /// It was told to move on before it had arrived.
  std::optional<move_to<Owner>> next_move_;
};

} // namespace troupe::shared
