#include "actors/remote/remote_map.hpp"

#include <algorithm>
#include <atomic>
#include <charconv>

namespace troupe::remote {
namespace {

using shared::map;

/// A letter for the type, since 1 and "1" differ.
std::string field_of(const map::key& which) {
  if (const auto* text = std::get_if<std::string>(&which))
    return 's' + *text;
  return 'i' + std::to_string(std::get<std::int64_t>(which));
}

std::optional<map::key> key_of(const std::string& field) {
  if (field.starts_with('s'))
    return field.substr(1);
  std::int64_t number = 0;
  if (field.starts_with('i'))
    std::from_chars(field.data() + 1, field.data() + field.size(), number);
  return field_of(number) == field ? std::optional<map::key>{number} : std::nullopt;
}

std::string text_of(const map::content& held) {
  return held ? stored_form(*held) : "";
}

map::content content_of(std::optional<std::string> stored) {
  return stored ? std::make_shared<value>(from_stored(std::move(*stored))) : nullptr;
}

/// Hosts' clocks differ, so an expiry travels as the milliseconds that are left.
std::string lifetime_of(std::optional<instant> expires) {
  if (!expires || *expires == never)
    return expires ? "forever" : "same";
  return std::to_string(
      std::chrono::ceil<std::chrono::milliseconds>(*expires - deadline_clock::now()).count());
}

void answer_with_keys(const response& got, std::size_t most,
                      reply<std::vector<map::key>>& respond) {
  std::vector<map::key> keys;
  for (const auto& field : got.fields) {
    auto which = key_of(field.value_or(""));
    if (!which)
      return respond.fail("a key of the map in Redis is damaged");
    keys.push_back(std::move(*which));
  }
  std::ranges::sort(keys);
  keys.resize(std::min(most, keys.size()));
  respond(std::move(keys));
}

} // namespace

class remote_map::state : public std::enable_shared_from_this<state> {
public:
  explicit state(record place) : place_{std::move(place)} {}

  void handle(read&& asked) const {
    place_.relay({"read", field_of(asked.which)}, std::move(asked.respond),
                 [](response& got, reply<found>& respond) { respond({content_of(got.take(0))}); });
  }

  void handle(write&& asked) {
    if (asked.next)
      if (auto refused = refuse_handles({asked.next.get(), 1}))
        return asked.respond({.refused = std::move(refused)});
    words operation{"write", field_of(asked.which), text_of(asked.next),
                    lifetime_of(asked.expires)};
    if (asked.expected)
      operation.push_back(text_of(*asked.expected));
    place_.relay(std::move(operation), std::move(asked.respond),
                 [self = shared_from_this()](response& got, reply<written>& respond) {
                   self->keys = got.number(0);
                   const auto outcome = got.take(1);
                   respond({outcome == "applied", content_of(got.take(2)),
                            outcome == "full" ? std::optional{full(self->keys)} : std::nullopt});
                 });
  }

  void handle(clear&& asked) {
    place_.relay({"clear"}, std::move(asked.respond),
                 [self = shared_from_this()](const response& got, reply<std::size_t>& respond) {
                   self->keys = 0;
                   respond(got.number(0));
                 });
  }

  void handle(count&& asked) {
    place_.relay({"count"}, std::move(asked.respond),
                 [self = shared_from_this()](const response& got, reply<std::size_t>& respond) {
                   respond(self->keys = got.number(0));
                 });
  }

  void handle(list&& asked) const {
    place_.relay({"list"}, std::move(asked.respond),
                 [most = asked.most](const response& got, auto& respond) {
                   answer_with_keys(got, most, respond);
                 });
  }

  /// Redis expires the keys.
  // Redis expires its keys, and each server opens it for itself.
  static void handle(sweep /*fired*/) {}
  static void handle(const arrive& /*part*/) {}
  static void handle(const shared::stand_in<shared::map>& /*order*/) {}
  static void handle(const shared::move_to<shared::map>& /*order*/) {}

  std::atomic<std::size_t> keys = 0;

private:
  record place_;
};

remote_map::remote_map(std::shared_ptr<shared::account> holdings, const record& place)
    : map{std::move(holdings),
          place.about.limit > 0 ? std::optional{place.about.limit} : std::nullopt},
      actor_{place.home, std::make_shared<state>(place)} {}

shared::or_refusal<words> remote_map::contents_of(map& model) {
  words contents;
  answer<std::vector<key>> keys;
  model.tell(list{.respond = keys.ask()});
  for (const auto& which : keys.get()) {
    answer<found> pending;
    model.tell(read{which, pending.ask()});
    const auto& [held, expires] = pending.get();
    if (!held)
      continue;
    if (auto refused = refuse_handles({held.get(), 1}))
      return std::move(*refused);
    contents.insert(contents.end(), {field_of(which), text_of(held), lifetime_of(expires)});
  }
  return contents;
}

shared::report remote_map::describe() const {
  return report_of(actor_.readings_of().keys, {});
}

void remote_map::deliver(message&& what) {
  actor_.send(std::move(what));
}

} // namespace troupe::remote
