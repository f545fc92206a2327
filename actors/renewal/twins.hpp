/// The entries that both ends of a link know. One end has an entry's contents, and keeps it alive
/// until the other has released its stand-in. The ends count how often each was sent and received,
/// so that a release cannot overtake a handle that is on its way.
/// Thread: the links'.
#pragma once

#include "actors/registry/registry.hpp"
#include "actors/renewal/protocol.hpp"

#include <unordered_map>

namespace troupe::renewal {

/// Null stands for the names.
using target_ptr = std::shared_ptr<shared::entry>;

class other_server : public shared::peer<channel>,
                     public shared::peer<map>,
                     public shared::peer<cell>,
                     public shared::peer<fiber_lock>,
                     public shared::peer<names>,
                     public std::enable_shared_from_this<other_server> {
protected:
  ~other_server() = default;
};

/// Whether it has contents that can be in another server.
[[nodiscard]] inline bool is_movable(const target_ptr& target) noexcept {
  return !target || (!target->is_remote() && target->type() != shared::entry_type::pool);
}

/// Calls `action` with the `type_identity` of the class whose messages a movable target takes.
void with_owner(const target_ptr& target, const auto& action) {
  using enum shared::entry_type;
  if (!target)
    action(std::type_identity<names>{});
  else if (target->type() == channel)
    action(std::type_identity<shared::channel>{});
  else if (target->type() == map)
    action(std::type_identity<shared::map>{});
  else if (target->type() == mutex || target->type() == once)
    action(std::type_identity<fiber_lock>{});
  else
    action(std::type_identity<cell>{});
}

class twins final : public handle_codec {
public:
  struct record {
    target_ptr subject{};
    std::uint64_t sent = 0;
    std::uint64_t received = 0;
    /// Its contents are at the other end.
    bool is_there = false;
    bool is_moving = false;
  };

  /// A successor's names begin at the other end, and its entries move there as they are sent.
  twins(shared::registry& entries, other_server& there) noexcept
      : entries_{entries}, there_{there} {}
  void begin(bool is_successor);

  void write(writer& out, const target_ptr& subject) override;
  target_ptr read(reader& in) override;

  /// Null if it is not known. The names have the id 0.
  [[nodiscard]] record* find(shared::entry_id id) noexcept;

  template <class Owner>
  void deliver(const target_ptr& target, typename Owner::message&& what) const {
    if constexpr (std::is_same_v<Owner, names>)
      entries_.keys().tell(std::move(what));
    else if constexpr (std::is_same_v<Owner, fiber_lock>)
      static_cast<shared::locked_entry&>(*target).lock().tell(std::move(what));
    else
      static_cast<Owner&>(*target).deliver(std::move(what));
  }

  /// Whether the entries that both know belong at the other end.
  [[nodiscard]] bool is_giving() const noexcept { return is_giving_; }
  void set_giving(bool is_giving);

  /// For each `arrive` that crosses.
  void note_sent_part(record& moving, bool is_last);
  void note_received_part(record& moving, bool is_last);

  /// Tells those that are due to move, or to send their next part.
  void start_moves();
  [[nodiscard]] bool has_moves() const noexcept { return moves_ > 0; }

  /// Forgets what neither end uses. Writes a `release` for each stand-in among them.
  void collect(const std::function<void(writer&)>& send);
  void take_release(reader& in);

  /// The other end has gone, with the servers in `ended`. Unless entries belong there, the
  /// stand-ins become entries with whatever has arrived. Returns how many did.
  std::size_t close(shared::abandon ended);

private:
  [[nodiscard]] target_ptr make_twin(const handle& about) const;
  [[nodiscard]] target_ptr open_stored(const handle& about) const;
  void stand_in(record& made);
  void move_if_due(record& known);
  void set_moving(record& known, bool is_moving) noexcept;

  shared::registry& entries_;
  other_server& there_;
  std::unordered_map<shared::entry_id, record> known_;
  std::vector<target_ptr> due_to_move_;
  std::size_t moves_ = 0;
  bool is_giving_ = false;
};

} // namespace troupe::renewal
