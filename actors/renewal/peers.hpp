/// The servers that this one overlaps with, and the thread that talks to them. They form a chain by
/// age. A server that has handed over relays for those before it, so it has to outlive them.
/// Thread: any but its own. Each call waits for that one.
/// Lifetime: the registry outlives it.
#pragma once

#include "actors/core/descriptor.hpp"

#include <functional>
#include <memory>
#include <string>

namespace troupe {
class topics;
namespace shared {
class registry;
}
} // namespace troupe

namespace troupe::renewal {

class peers {
public:
  /// `on_note` is called on its thread.
  peers(shared::registry& entries, std::function<void(std::string)> on_note);
  peers(const peers&) = delete;
  peers& operator=(const peers&) = delete;
  ~peers();

  /// Before there is any link. `hub` outlives it.
  void carry(topics& hub);

  /// Before any entry is used. Until the server at the other end hands over, the named entries are
  /// there. Throws `std::runtime_error` if the two cannot talk.
  void follow(descriptor predecessor);

  void add_successor(descriptor successor);

  /// Returns once no other server reaches the entries through this one.
  void outlive_dependants();

  [[nodiscard]] bool has_dependants() const noexcept;

  /// After `flush`, closes every link.
  void leave();

  /// Returns once all that is on its way to the server that has the entries has got there.
  void flush();

  // These two are for the successor that was added last.

  /// Returns once it has been read. False if there is nobody to read it.
  bool send_note(const std::string& text);

  /// Returns once the named entries, and all that they hold, have moved.
  void hand_over();

private:
  struct parts;
  std::unique_ptr<parts> parts_;
};

} // namespace troupe::renewal
