#include "actors/remote/remote_channel.hpp"

#include "actors/remote/leases.hpp"
#include "actors/remote/wait_queue.hpp"

#include <spdlog/spdlog.h>

#include <algorithm>
#include <ranges>

namespace troupe::remote {
namespace {

using shared::channel;
using status = channel::status;

/// What one call carries. A send stops adding items once it has that many bytes.
constexpr std::size_t most_offered = 1024;
constexpr std::size_t most_offered_bytes = std::size_t{1} << 20U;

/// Where the script's answers have what.
enum field : std::uint8_t { count, room, closed, outcome, first_item };

// With part of a batch moved, a failure must not hide which part. The next call will report it.
struct sender : channel::send {
  channel::gauges& readings;
  std::size_t accepted = 0;
  std::uint64_t joined = 0;

  [[nodiscard]] std::size_t left() const noexcept { return items.size() - accepted; }

  void finish(status end, const std::string& failure = {}) {
    readings.items_dropped += is_batch ? left() : 0;
    if (accepted == 0 && !failure.empty())
      respond.fail(failure);
    else
      respond({end, accepted});
  }
};

struct receiver : channel::receive {
  std::vector<channel::receipt> receipts{};
  std::uint64_t joined = 0;

  [[nodiscard]] std::size_t left() const noexcept { return wanted - items.size(); }

  void finish(status end, const std::string& failure = {}) {
    if (items.empty() && !failure.empty())
      respond.fail(failure);
    else
      respond({end, std::move(items), std::move(receipts)});
  }
};

} // namespace

class remote_channel::state : public std::enable_shared_from_this<state> {
public:
  explicit state(record place) : place_{std::move(place)} {}

  template <class Message>
  void handle(Message&& what) {
    on(std::forward<Message>(what));
    advance();
  }

  gauges readings;

private:
  // Each server opens it for itself.
  static void on(const arrive& /*contents*/) {}
  static void on(const shared::stand_in<channel>& /*order*/) {}
  static void on(const shared::move_to<channel>& /*order*/) {}

  void on(send&& asked) {
    if (auto refused = refuse_handles({asked.items.data(), asked.items.size()}))
      asked.respond({.refused = std::move(refused)});
    else if (asked.items.empty())
      asked.respond({status::ok});
    else
      senders_.join({std::move(asked), readings});
  }

  void on(receive&& asked) {
    if (has_left_)
      asked.respond({status::closed});
    else
      receivers_.join({std::move(asked)});
  }

  void on(shared::withdrawal which) {
    senders_.withdraw(which);
    receivers_.withdraw(which);
  }

  void on(put_back&& given) {
    words operation{"put_back"};
    for (const auto& item : given.items | std::views::reverse)
      operation.push_back(stored_form(item));
    give_back(std::move(operation), given.receipts);
    given.receipts.clear();
  }

  void on(set_aside&& given) { give_back({"set_aside", stored_form(given.item)}); }

  void on(review&& asked) {
    const auto* operation = asked.what == review::action::retry     ? "retry_unreadable"
                            : asked.what == review::action::discard ? "discard_unreadable"
                                                                    : "count_unreadable";
    place_.relay({operation}, std::move(asked.respond),
                 [self = shared_from_this()](const response& got, reply<std::size_t>& respond) {
                   self->note(got);
                   respond(got.number(field::outcome));
                 });
  }

  void on(close&& asked) {
    place_.relay({"close"}, std::move(asked.respond),
                 [self = shared_from_this()](const response& got, reply<bool>& respond) {
                   self->note(got);
                   respond(got.number(field::outcome) != 0);
                 });
  }

  void on(inspect&& asked) {
    place_.relay({"inspect"}, std::move(asked.respond),
                 [self = shared_from_this()](const response& got, reply<condition>& respond) {
                   self->note(got);
                   respond({self->readings.count, self->readings.closed || self->has_left_});
                 });
  }

  void on(stop /*asked*/) { has_left_ = true; }

  // The items are in Redis, and outlast this daemon.
  static void on(preview&& asked) { asked.respond({}); }
  static void on(watch_leftovers&& /*asked*/) {}

  /// Nobody waits for the answer. After a failure, items that are still under lease come back by
  /// themselves, and the others can only be logged.
  void give_back(words operation, const std::vector<receipt>& receipts = {}) const {
    const auto items = operation.size() - 1;
    words ids;
    std::ranges::transform(receipts, std::back_inserter(ids), leases::id_of);
    place_.call(std::move(operation),
                [items, ids, held = leases_, key = place_.about.key](const response& got) {
                  if (got.failure.empty())
                    return;
                  for (const auto& id : ids)
                    held->let_lapse(id);
                  spdlog::error("channel \"{}\" may {} {} items: {}", key,
                                ids.empty() ? "have lost" : "repeat", items, got.failure);
                });
  }

  void advance() {
    if (has_left_ && !receivers_.is_asking())
      receivers_.dismiss_all();
    if (senders_.begin_round())
      offer_items();
    if (receivers_.begin_round())
      ask_for_items();
    readings.senders_blocked = senders_.waiting.size();
    readings.receivers_blocked = receivers_.waiting.size();
  }

  void offer_items() {
    words operation{"send"};
    std::size_t group = 0;
    std::size_t bytes = 0;
    const auto has_enough = [&] {
      return operation.size() > offer_ || bytes >= most_offered_bytes;
    };
    for (const auto& waiter : senders_.waiting) {
      for (auto next = waiter.accepted; next < waiter.items.size() && !has_enough(); ++next)
        bytes += operation.emplace_back(stored_form(waiter.items[next])).size();
      if (++group == wait_queue<sender>::largest_group || has_enough())
        break;
    }
    const auto offered = operation.size() - 1;
    play_round(senders_, group, std::move(operation), [this, offered](const response& got) {
      credit_senders(std::min(got.number(field::outcome), offered), got.number(field::room));
      if (readings.closed)
        senders_.dismiss_all();
      senders_.end_round(got.number(field::room) == 0);
    });
  }

  void credit_senders(std::size_t accepted, std::size_t room_left) {
    // What does not fit is sent again, so offer little more than has been fitting.
    offer_ = std::clamp<std::size_t>(std::max(room_left, 2 * accepted), 2, most_offered);
    readings.items_sent += accepted;
    while (accepted > 0) {
      auto& first = senders_.waiting.front();
      const auto share = std::min(accepted, first.left());
      first.accepted += share;
      accepted -= share;
      if (first.left() == 0)
        senders_.waiting.pop().finish(status::ok);
    }
  }

  void ask_for_items() {
    std::size_t group = 0;
    std::size_t wanted = 0;
    for (const auto& waiter : receivers_.waiting) {
      wanted += std::min(waiter.left(), place_.about.limit);
      if (++group == wait_queue<receiver>::largest_group)
        break;
    }
    // Or the lease on a receiver's last item could hide the channel's end from its next call.
    leases_->settle();
    const auto id = leases_->next_id();
    words operation{"receive", std::to_string(wanted), id, std::to_string(leases_->term().count())};
    play_round(receivers_, group, std::move(operation), [this, id](response& got) {
      if (got.fields.size() > field::first_item)
        hand_out(got, leases_->hold(id));
      if (readings.count == 0)
        on_empty(std::chrono::milliseconds{got.number(field::outcome)});
      receivers_.end_round(readings.count == 0);
    });
  }

  void hand_out(response& got, const receipt& held) {
    auto& waiting = receivers_.waiting;
    for (std::size_t next = field::first_item; next < got.fields.size() && !waiting.empty();
         ++next) {
      auto& first = waiting.front();
      first.items.push_back(from_stored(got.take(next).value_or("")));
      if (first.receipts.empty() || first.receipts.back() != held)
        first.receipts.push_back(held);
      if (first.left() == 0)
        waiting.pop().finish(status::ok);
    }
  }

  /// `until_lapse` is for the first lease to end, of any daemon. It is zero if none is out.
  void on_empty(std::chrono::milliseconds until_lapse) {
    auto& waiting = receivers_.waiting;
    if (readings.closed && until_lapse == 0ms)
      return receivers_.dismiss_all();
    // Part of a batch would wait for the end of its own lease.
    if (readings.closed && !waiting.empty() && !waiting.front().items.empty())
      waiting.pop().finish(status::closed);
    if (until_lapse > 0ms && !waiting.empty())
      look_again_after(until_lapse);
  }

  // Nothing announces a lapse.
  void look_again_after(std::chrono::milliseconds pause) {
    const auto when = deadline_after(pause);
    if (when >= next_look_)
      return;
    next_look_ = when;
    place_.home->after(pause, [weak = weak_from_this(), when] {
      if (const auto self = weak.lock(); self && self->next_look_ == when) {
        self->next_look_ = never;
        self->receivers_.wake();
        self->advance();
      }
    });
  }

  void play_round(auto& side, std::size_t group, words operation, auto settle) {
    watch();
    place_.call(std::move(operation), [self = shared_from_this(), &side, group,
                                       settle = std::move(settle)](response&& got) {
      if (got.failure.empty()) {
        self->note(got);
        settle(got);
      } else {
        side.fail_round(group, got.failure);
      }
      self->advance();
    });
  }

  void watch() {
    if (std::exchange(is_watching_, true))
      return;
    place_.home->on_change(place_.about.key, [weak = weak_from_this()] {
      if (const auto self = weak.lock()) {
        self->is_watching_ = false;
        self->senders_.wake();
        self->receivers_.wake();
        self->advance();
      }
    });
  }

  void note(const response& got) noexcept {
    readings.count = got.number(field::count);
    readings.closed = got.number(field::closed) != 0;
  }

  record place_;
  std::shared_ptr<leases> leases_ = std::make_shared<leases>(place_);
  instant next_look_ = never;
  wait_queue<sender> senders_;
  wait_queue<receiver> receivers_;
  std::size_t offer_ = most_offered;
  bool is_watching_ = false;
  bool has_left_ = false;
};

remote_channel::remote_channel(std::shared_ptr<shared::account> holdings, const record& place)
    : channel{std::move(holdings), place.about.limit}, actor_{place.home,
                                                              std::make_shared<state>(place)} {}

shared::or_refusal<words> remote_channel::contents_of(channel& model) {
  words contents{model.readings().closed ? "closed" : "open"};
  for (const auto& item : model.peek(model.capacity()).items) {
    if (auto refused = refuse_handles({&item.content, 1}))
      return std::move(*refused);
    contents.push_back(stored_form(item.content));
  }
  return contents;
}

const channel::gauges& remote_channel::readings() const noexcept {
  return actor_.readings_of().readings;
}

void remote_channel::deliver(message&& what) {
  actor_.send(std::move(what));
}

} // namespace troupe::remote
