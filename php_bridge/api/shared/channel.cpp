#include "actors/shared/local_channel.hpp"
#include "php_bridge/api/shared/channel_results.hpp"
#include "php_bridge/api/shared/shared.hpp"
#include "php_bridge/api/shared/shared_handle.hpp"
#include "php_bridge/transfer/values.hpp"

#include <zend_interfaces.h>

#include <optional>
#include <string>
#include <vector>

namespace troupe::php {

#include <channel_arginfo.h>

namespace {

using shared::channel;

/// How long a call may wait: not at all, or until a deadline, which may be `never`.
using wait_policy = std::optional<instant>;
constexpr wait_policy no_wait;

channel& channel_of(zval* self) {
  return static_cast<channel&>(entry_of(self));
}

/// A channel in Redis is opened again, with a new id, after each reconnection.
std::uint64_t lasting_id(const channel& source) {
  return source.is_remote() ? std::hash<std::string>{}(source.name()) : source.id();
}

/// A channel that outlasts a worker looks closed to that worker's old consumers. So they end
/// between two items, and leave the rest to the new ones.
bool is_left_to_others(const channel& source) {
  return this_coroutine().is_replaced_on(lasting_id(source)) &&
         this_worker().common().shared.is_reachable_by_name(source);
}

bool moved_items(const channel::sent& outcome) noexcept {
  return outcome.accepted > 0;
}

bool moved_items(const channel::received& outcome) noexcept {
  return !outcome.items.empty();
}

/// For a thread that faulted while it waited.
void return_items(channel& /*target*/, channel::sent& /*outcome*/) {}

void return_items(channel& source, channel::received& outcome) {
  if (moved_items(outcome))
    source.tell(channel::put_back{std::move(outcome.items), std::move(outcome.receipts)});
}

/// Asks the channel, and waits as `until` allows. An interruption is thrown only if no item has
/// moved. Otherwise the caller must learn what did, or it would lose or repeat that item.
template <class Outcome>
Outcome& transfer(channel& target, auto question, answer<Outcome>& pending, wait_policy until,
                  auto is_needless) {
  if (until)
    check_interruption(on_request_end::throw_first);
  question.wait = until ? shared::wait_mode::blocking : shared::wait_mode::immediate;
  question.respond = pending.ask();
  target.tell(std::move(question));

  auto& caller = this_coroutine();
  const on_fault stop_waiting{[&] {
    target.tell(shared::withdrawal{pending.give_up()});
    return_items(target, pending.get_for_lost_thread());
  }};
  if (until) {
    if (target.is_remote())
      caller.wait_briefly(pending, *until);
    caller.wait_for(pending, *until, is_needless);
    if (!pending.ready())
      target.tell(shared::withdrawal{pending.give_up()});
  }
  auto& outcome = answer_from(target, pending);
  if (moved_items(outcome))
    caller.shield();
  else if (outcome.end == channel::status::withdrawn)
    check_interruption(on_request_end::throw_first);
  return outcome;
}

channel::sent send(zval* self, channel::send&& question, wait_policy until) {
  answer<channel::sent> pending;
  auto& outcome =
      transfer(channel_of(self), std::move(question), pending, until, [] { return false; });
  if (outcome.refused)
    raise_refusal(*outcome.refused);
  return std::move(outcome);
}

channel::received receive(zval* self, std::size_t wanted, wait_policy until) {
  auto& source = channel_of(self);
  this_coroutine().note_receive(lasting_id(source));
  const auto is_over = [&] { return is_left_to_others(source); };
  if (is_over())
    return {channel::status::closed};
  answer<channel::received> pending;
  auto& outcome = transfer(source, channel::receive{wanted}, pending, until, is_over);
  if (outcome.end == channel::status::withdrawn && is_over())
    outcome.end = channel::status::closed;
  return std::move(outcome);
}

void send_one(zval* self, const zval& item, wait_policy until, zval* return_value) {
  channel::send question;
  encode_for_storage(item, question.items.emplace_back());
  return_send_result(return_value, send(self, std::move(question), until).end);
}

channel::batch encode_batch(HashTable* values) {
  channel::batch items;
  items.reserve(zend_hash_num_elements(values));
  // One string in PHP's memory may be in the array many times, and each is a copy here.
  const auto limit = shared_limits().max_bytes;
  std::size_t bytes = 0;
  const zval* each = nullptr;
  ZEND_HASH_FOREACH_VAL(values, each) {
    encode_for_storage(*each, items.emplace_back());
    if (bytes += shared::footprint(items.back()); bytes > limit)
      raise_refusal(shared::out_of_bytes(limit));
  }
  ZEND_HASH_FOREACH_END();
  return items;
}

void receive_one(zval* self, wait_policy until, zval* return_value) {
  return_recv_result(return_value, *self, receive(self, 1, until));
}

std::size_t review(zval* self, channel::review::action what) {
  return ask<std::size_t>(channel_of(self), channel::review{what});
}

/// A request may keep its channel in a static, where it lasts as long as the worker does.
void report_leftovers_when_drained(worker& home,
                                   const std::shared_ptr<shared::local_channel>& made) {
  thread_local std::vector<std::weak_ptr<shared::local_channel>> channels;
  if (channels.empty())
    home.when_drained([] {
      for (const auto& each : std::exchange(channels, {}))
        if (const auto alive = each.lock())
          alive->report_leftovers();
    });
  if (channels.size() == channels.capacity()) {
    std::erase_if(channels, [](const auto& each) { return each.expired(); });
    channels.reserve(2 * channels.size());
  }
  channels.push_back(made);
}

channel::condition inspect(zval* self) {
  return ask<channel::condition>(channel_of(self), channel::inspect{});
}

void construct(zval* self, zend_long capacity) {
  if (capacity <= 0)
    raise_in_method(shared_exceptions.type, "$capacity must be > 0");
  if (const auto most = channel::max_capacity(shared_limits()); std::cmp_greater(capacity, most))
    raise_in_method(shared_exceptions.capacity, "$capacity must be at most " +
                                                    std::to_string(most) +
                                                    " (shared.max_channel_bytes)");
  const auto made = make_entry<shared::local_channel>(capacity);
  bind_handle(self, made);

  // The worker's replacement makes its own, so the consumers of this one should finish. But it
  // finds a channel again that has a name, or is held by something that has.
  auto& home = this_worker();
  if (home.kind() == role::request && home.is_booting())
    home.when_drained([watched = std::weak_ptr{made}, &all = home.common().shared] {
      if (const auto alive = watched.lock(); alive && !all.is_reachable_by_name(*alive))
        alive->shut_down();
    });
  else if (home.kind() == role::request && home.common().config.php.worker_mode)
    report_leftovers_when_drained(home, made);
}

} // namespace

void register_channel(zend_class_entry* shareable) {
  declare_handle_class(register_class_OxPHP_Shared_Channel(shareable, zend_ce_countable),
                       shared::entry_type::channel);
  register_channel_results();
}

ZEND_METHOD(OxPHP_Shared_Channel, __construct) {
  zend_long capacity = 0;
  ZEND_PARSE_PARAMETERS_START(1, 1)
    Z_PARAM_LONG(capacity)
  ZEND_PARSE_PARAMETERS_END();
  native([&] { construct(ZEND_THIS, capacity); });
  RETURN_NULL();
}

ZEND_METHOD(OxPHP_Shared_Channel, tryRecv) {
  ZEND_PARSE_PARAMETERS_NONE();
  native([&] { receive_one(ZEND_THIS, no_wait, return_value); });
}

ZEND_METHOD(OxPHP_Shared_Channel, recv) {
  ZEND_PARSE_PARAMETERS_NONE();
  native([&] { receive_one(ZEND_THIS, never, return_value); });
}

ZEND_METHOD(OxPHP_Shared_Channel, recvTimeout) {
  zval* ms = nullptr;
  ZEND_PARSE_PARAMETERS_START(0, 1)
    Z_PARAM_OPTIONAL
    Z_PARAM_ZVAL(ms)
  ZEND_PARSE_PARAMETERS_END();
  native([&] { receive_one(ZEND_THIS, deadline_from_ms(ms), return_value); });
}

ZEND_METHOD(OxPHP_Shared_Channel, trySend) {
  zval* item = nullptr;
  ZEND_PARSE_PARAMETERS_START(1, 1)
    Z_PARAM_ZVAL(item)
  ZEND_PARSE_PARAMETERS_END();
  native([&] { send_one(ZEND_THIS, *item, no_wait, return_value); });
}

ZEND_METHOD(OxPHP_Shared_Channel, send) {
  zval* item = nullptr;
  ZEND_PARSE_PARAMETERS_START(1, 1)
    Z_PARAM_ZVAL(item)
  ZEND_PARSE_PARAMETERS_END();
  native([&] { send_one(ZEND_THIS, *item, never, return_value); });
}

ZEND_METHOD(OxPHP_Shared_Channel, sendTimeout) {
  zval* item = nullptr;
  zval* ms = nullptr;
  ZEND_PARSE_PARAMETERS_START(1, 2)
    Z_PARAM_ZVAL(item)
    Z_PARAM_OPTIONAL
    Z_PARAM_ZVAL(ms)
  ZEND_PARSE_PARAMETERS_END();
  native([&] { send_one(ZEND_THIS, *item, deadline_from_ms(ms), return_value); });
}

ZEND_METHOD(OxPHP_Shared_Channel, sendMany) {
  HashTable* values = nullptr;
  zval* ms = nullptr;
  ZEND_PARSE_PARAMETERS_START(1, 2)
    Z_PARAM_ARRAY_HT(values)
    Z_PARAM_OPTIONAL
    Z_PARAM_ZVAL(ms)
  ZEND_PARSE_PARAMETERS_END();
  native([&] {
    const auto deadline = deadline_from_ms(ms);
    RETVAL_LONG(
        send(ZEND_THIS, {.items = encode_batch(values), .is_batch = true}, deadline).accepted);
  });
}

ZEND_METHOD(OxPHP_Shared_Channel, recvMany) {
  zend_long most = 0;
  zval* ms = nullptr;
  ZEND_PARSE_PARAMETERS_START(1, 2)
    Z_PARAM_LONG(most)
    Z_PARAM_OPTIONAL
    Z_PARAM_ZVAL(ms)
  ZEND_PARSE_PARAMETERS_END();
  native([&] {
    const auto deadline = deadline_from_ms(ms);
    if (most <= 0)
      raise_in_method(shared_exceptions.type, "$max must be > 0");
    decode_batch(channel_of(ZEND_THIS), receive(ZEND_THIS, most, deadline)).move_to(return_value);
  });
}

ZEND_METHOD(OxPHP_Shared_Channel, countUnreadable) {
  ZEND_PARSE_PARAMETERS_NONE();
  native([&] { RETVAL_LONG(review(ZEND_THIS, channel::review::action::count)); });
}

ZEND_METHOD(OxPHP_Shared_Channel, retryUnreadable) {
  ZEND_PARSE_PARAMETERS_NONE();
  native([&] { RETVAL_LONG(review(ZEND_THIS, channel::review::action::retry)); });
}

ZEND_METHOD(OxPHP_Shared_Channel, discardUnreadable) {
  ZEND_PARSE_PARAMETERS_NONE();
  native([&] { RETVAL_LONG(review(ZEND_THIS, channel::review::action::discard)); });
}

ZEND_METHOD(OxPHP_Shared_Channel, close) {
  ZEND_PARSE_PARAMETERS_NONE();
  native([&] { RETVAL_BOOL(ask<bool>(channel_of(ZEND_THIS), channel::close{})); });
}

ZEND_METHOD(OxPHP_Shared_Channel, isClosed) {
  ZEND_PARSE_PARAMETERS_NONE();
  native(
      [&] { RETVAL_BOOL(is_left_to_others(channel_of(ZEND_THIS)) || inspect(ZEND_THIS).closed); });
}

ZEND_METHOD(OxPHP_Shared_Channel, count) {
  ZEND_PARSE_PARAMETERS_NONE();
  native([&] { RETVAL_LONG(inspect(ZEND_THIS).count); });
}

ZEND_METHOD(OxPHP_Shared_Channel, id) {
  ZEND_PARSE_PARAMETERS_NONE();
  native([&] { RETVAL_LONG(entry_of(ZEND_THIS).id()); });
}

} // namespace troupe::php
