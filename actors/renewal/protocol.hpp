/// All that two servers can say to each other. A message that is not here does not cross.
#pragma once

#include "actors/code/pool_callbacks.hpp"
#include "actors/registry/names.hpp"
#include "actors/renewal/wire.hpp"
#include "actors/shared/cell.hpp"
#include "actors/shared/channel.hpp"
#include "actors/shared/map.hpp"
#include "actors/shared/once.hpp"

#include <algorithm>

namespace troupe::renewal {

/// The two sides of an upgrade differ. So any change below, or to the order of an actor's messages,
/// needs a new version. Servers of different versions refuse each other.
inline constexpr std::uint32_t protocol_version = 1;

/// A frame is its length, its kind, and then what the comment says.
enum class frame : std::uint8_t {
  /// The version, and the sender's `server_number`. It comes first.
  hello,
  /// A `call_head`, a handle (null for the names), and a message's index and fields.
  call,
  /// A call's number, and a failure's text or else the answer.
  answer,
  /// A call's number.
  withdraw,
  /// An entry's id, and how often its stand-in, now gone, was sent and received.
  release,
  /// From now on, entries move to the receiver.
  take_over,
  ping,
  pong,
  /// A text for the daemon.
  note,
  /// A message for a topic, which the receiver passes on to its other links too.
  broadcast,
};

struct call_head {
  /// Zero if no answer is wanted.
  std::uint64_t number = 0;
  /// It is the receiver's own call, whose entry has moved there. The number is the receiver's.
  bool is_returned = false;
};

/// Enough to make an entry's twin. A pool's is followed by its callbacks, the first time.
struct handle {
  shared::entry_id id = 0;
  std::uint8_t type = 0;
  /// A capacity, `$maxEntries` or `$maxSize`, or a Once's failure mode.
  std::uint64_t limit = 0;
  std::int64_t idle_timeout_ms = 0;
  /// Empty unless it is in a store.
  std::string stored_key{};
};

// A form for each type would take four lines to say what one does.
// NOLINTBEGIN(cppcoreguidelines-macro-usage)
#define TROUPE_CHOICE(type, last_value)                                                            \
  template <>                                                                                      \
  struct form<type> {                                                                              \
    static constexpr auto last = type::last_value;                                                 \
  }
#define TROUPE_CHECKED_FIELDS(type, condition, ...)                                                \
  template <>                                                                                      \
  struct form<type> {                                                                              \
    static auto fields([[maybe_unused]] auto& it) { return std::tie(__VA_ARGS__); }                \
    static bool is_valid([[maybe_unused]] const type& it) { return condition; }                    \
  }
#define TROUPE_FIELDS(type, ...) TROUPE_CHECKED_FIELDS(type, true, __VA_ARGS__)
// NOLINTEND(cppcoreguidelines-macro-usage)

using shared::cell;
using shared::channel;
using shared::fiber_lock;
using shared::map;
using shared::names;

TROUPE_CHOICE(frame, broadcast);
TROUPE_FIELDS(call_head, it.number, it.is_returned);
TROUPE_CHECKED_FIELDS(handle, it.id > 0 && it.idle_timeout_ms >= 0, it.id, it.type, it.limit,
                      it.idle_timeout_ms, it.stored_key);

TROUPE_CHECKED_FIELDS(value, std::ranges::count(it.handles, nullptr) == 0, it.bytes, it.handles,
                      it.format);
TROUPE_CHOICE(shared::wait_mode, blocking);
TROUPE_CHOICE(shared::refusal::kind, type);
TROUPE_FIELDS(shared::refusal, it.why, it.message);
TROUPE_FIELDS(shared::coroutine_id, it.server, it.address);
TROUPE_FIELDS(shared::thread_name, it.role, it.index);
TROUPE_FIELDS(shared::lock_holder, it.coroutine, it.fiber, it.thread);
TROUPE_FIELDS(shared::abandon, it.first, it.last);

TROUPE_CHOICE(channel::status, closed);
TROUPE_CHOICE(channel::review::action, discard);
TROUPE_FIELDS(channel::send, it.items, it.wait, it.is_batch, it.accepted_before);
TROUPE_CHECKED_FIELDS(channel::receive, it.items.size() < it.wanted, it.wanted, it.wait, it.items);
TROUPE_FIELDS(channel::put_back, it.items);
TROUPE_FIELDS(channel::set_aside, it.item);
TROUPE_FIELDS(channel::review, it.what);
TROUPE_FIELDS(channel::close);
TROUPE_FIELDS(channel::inspect);
TROUPE_FIELDS(channel::arrive, it.items, it.unreadable, it.closed);
TROUPE_FIELDS(channel::sent, it.end, it.accepted, it.refused);
TROUPE_CHECKED_FIELDS(channel::received, it.end != channel::status::ok || !it.items.empty(), it.end,
                      it.items);
TROUPE_FIELDS(channel::condition, it.count, it.closed);

TROUPE_FIELDS(map::read, it.which);
TROUPE_FIELDS(map::write, it.which, it.next, it.expected, it.expires);
TROUPE_FIELDS(map::clear);
TROUPE_FIELDS(map::count);
TROUPE_FIELDS(map::list, it.most);
TROUPE_FIELDS(map::arrive, it.rows, it.is_first, it.is_last);
TROUPE_FIELDS(map::found, it.held, it.expires);
TROUPE_FIELDS(map::written, it.applied, it.before, it.refused);

TROUPE_CHOICE(cell::action, bit_xor);
TROUPE_FIELDS(cell::operation, it.what, it.operand, it.expected);
TROUPE_FIELDS(cell::arrive, it.number);

TROUPE_CHOICE(fiber_lock::status, dismissed);
TROUPE_FIELDS(fiber_lock::failure, it.description, it.code);
TROUPE_CHECKED_FIELDS(fiber_lock::contents, !it.is_final || it.held || it.poison, it.held,
                      it.is_final, it.poison);
TROUPE_FIELDS(fiber_lock::acquire, it.who, it.wait);
TROUPE_FIELDS(fiber_lock::unlock, it.next);
TROUPE_FIELDS(fiber_lock::write_if_free, it.next);
TROUPE_FIELDS(fiber_lock::get_condition);
TROUPE_FIELDS(fiber_lock::arrive, it.now, it.holder);
TROUPE_FIELDS(fiber_lock::grant, it.end, it.held);
TROUPE_FIELDS(fiber_lock::condition, it.now, it.held_by, it.waiters, it.acquires, it.contended,
              it.last_acquire_ms);

TROUPE_CHOICE(names::verdict, closed);
TROUPE_FIELDS(names::claim, it.key, it.asker);
TROUPE_FIELDS(names::settle, it.key, it.made);
TROUPE_FIELDS(names::remove, it.key);
TROUPE_FIELDS(names::list, it.stored);
TROUPE_CHECKED_FIELDS(names::arrive,
                      std::ranges::all_of(it.bound, [](const auto& each) { return !!each.second; }),
                      it.bound, it.claimed);
TROUPE_CHECKED_FIELDS(names::claimed, it.end != names::verdict::bound || it.target, it.end,
                      it.target);

TROUPE_CHOICE(capture::form, reference);
TROUPE_FIELDS(source, it.version, it.path, it.evaluated, it.autoloaded);
TROUPE_FIELDS(class_reference, it.name, it.key, it.anonymous_in, it.method);
TROUPE_FIELDS(closure_code, it.code, it.ordinal, it.function_key, it.scope, it.called_scope);
TROUPE_FIELDS(capture, it.slot, it.held_as, it.content);
TROUPE_FIELDS(packed_closure, it.what, it.captures);
TROUPE_FIELDS(closure_refusal, it.message);
TROUPE_FIELDS(shared::pool_callbacks, it.factory, it.destroy, it.is_for_one_request);

#undef TROUPE_CHOICE
#undef TROUPE_CHECKED_FIELDS
#undef TROUPE_FIELDS

} // namespace troupe::renewal
