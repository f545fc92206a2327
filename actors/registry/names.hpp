/// The Registry's keys: an actor that binds them to entries, and lets one caller at a time run the
/// factory of a key that is free. Each question is answered exactly once.
/// Thread: any.
/// Lifetime: a key keeps its entry until it is removed, or this ends.
#pragma once

#include "actors/core/actor.hpp"
#include "actors/core/answer.hpp"
#include "actors/shared/entry.hpp"
#include "actors/shared/lock_holder.hpp"
#include "actors/shared/route.hpp"
#include "actors/shared/waiters.hpp"

#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <variant>
#include <vector>

namespace troupe::shared {

class names {
public:
  enum class verdict : std::uint8_t {
    bound,
    /// The asker runs its factory, and must then `settle` the key.
    yours,
    /// The asker is inside this key's factory.
    reentrant,
    /// This key's factory waits, perhaps through others, for one that the asker is inside.
    cycle,
    withdrawn,
    closed,
  };

  struct claimed {
    verdict end = verdict::closed;
    std::shared_ptr<entry> target{};
  };

  struct claim {
    std::string key{};
    /// It waits for one key at a time.
    coroutine_id asker{};
    reply<claimed> respond{};
  };

  /// With no `made`, the key stays free, and the first waiter may fill it.
  struct settle {
    std::string key;
    std::shared_ptr<entry> made;
  };

  struct give_up {
    std::string key;
    withdrawal which;
  };

  /// The answer is the entry that was bound, if any.
  struct remove {
    std::string key;
    reply<std::shared_ptr<entry>> respond;
  };

  /// A store may no longer have this key; or, with none, any key. The next claim must look again.
  struct forget {
    std::optional<std::string> key;
  };

  struct list {
    reply<std::vector<std::string>> respond{};
    /// Those that the servers on its way have open in a store.
    std::vector<std::string> stored{};
  };

  /// No more factories start. Bound keys stay, for the work that is still draining.
  struct close {};

  /// The keys of stores never move: each server opens those itself.
  struct arrive {
    std::vector<std::pair<std::string, std::shared_ptr<entry>>> bound{};
    /// The keys whose factories are running, and who runs each.
    std::vector<std::pair<std::string, coroutine_id>> claimed{};
  };

  using message = std::variant<claim, settle, give_up, remove, list, abandon, arrive, forget, close,
                               stand_in<names>, move_to<names>>;

  /// `is_stored` says whether a key belongs to a store, which does not close with this daemon.
  explicit names(std::function<bool(const std::string&)> is_stored);

  void tell(message&& what) const;

private:
  class state;

  actor<state, message> actor_;
};

} // namespace troupe::shared
