#include "actors/shared/local_channel.hpp"

#include <boost/container/deque.hpp>
#include <spdlog/spdlog.h>

#include <cassert>
#include <iterator>
#include <span>
#include <vector>

namespace troupe::shared {

/// Between messages, receivers wait only while the buffer is empty, and senders only while it is
/// full. So a newcomer that is served at once overtakes nobody.
/// An item is on the account from when its sender asks until somebody is answered with it.
class local_channel::queue {
public:
  queue(std::shared_ptr<account> holdings, std::shared_ptr<gauges> readings, std::size_t capacity)
      : account_{std::move(holdings)}, readings_{std::move(readings)}, capacity_{capacity} {}
  queue(const queue&) = delete;
  queue& operator=(const queue&) = delete;

  ~queue() {
    if (const auto left = unreadable_.size() + (reports_leftovers_ ? buffer_.size() : 0); left > 0)
      lose(left, "it ended before they were received");
  }

  template <class Message>
  void handle(Message&& what) {
    on(std::forward<Message>(what));
    publish();
  }

private:
  struct sender : send {
    std::size_t accepted = 0;

    [[nodiscard]] bool done() const noexcept { return accepted == items.size(); }
  };

  struct receiver : receive {
    batch items{};

    [[nodiscard]] bool done() const noexcept { return items.size() == wanted; }
  };

  void on(send&& asked) {
    if (closed_ || (asked.wait == patience::none && is_full())) {
      count_dropped(asked, asked.items.size());
      return asked.respond({closed_ ? status::closed : status::would_wait});
    }
    if (auto refused = account_->take_in({asked.items.data(), asked.items.size()}))
      return asked.respond({.refused = std::move(refused)});

    sender party{std::move(asked)};
    while (!party.done() && !is_full())
      accept_one(party);
    if (party.done())
      finish(std::move(party), status::ok);
    else if (party.wait == patience::none)
      finish(std::move(party), status::would_wait);
    else
      senders_.push(std::move(party));
  }

  void on(receive&& asked) {
    receiver party{std::move(asked)};
    while (!party.done() && !buffer_.empty()) {
      party.items.push_back(std::move(buffer_.front()));
      buffer_.pop_front();
      refill();
    }
    if (party.done())
      finish(std::move(party), status::ok);
    else if (closed_)
      finish(std::move(party), status::closed);
    else if (party.wait == patience::none)
      finish(std::move(party), status::would_wait);
    else
      receivers_.push(std::move(party));
  }

  void on(withdrawal which) {
    if (auto party = receivers_.withdraw(which))
      finish(std::move(*party), status::withdrawn);
    else if (auto other = senders_.withdraw(which))
      finish(std::move(*other), status::withdrawn);
  }

  void on(put_back&& given) {
    if (const auto refused = account_->take_in({given.items.data(), given.items.size()}))
      return lose(given.items.size(), refused->message);
    put_first(given.items);
  }

  void on(set_aside&& given) {
    if (const auto refused = account_->take_in({&given.item, 1}))
      return lose(1, refused->message);
    unreadable_.push_back(std::move(given.item));
  }

  void on(review&& asked) {
    const auto count = unreadable_.size();
    if (asked.what == review::action::retry)
      put_first(std::exchange(unreadable_, {}));
    else if (asked.what == review::action::discard)
      account_->let_go(std::exchange(unreadable_, {}));
    asked.respond(count);
  }

  void on(watch_leftovers&& asked) {
    title_ = std::move(asked.title);
    reports_leftovers_ = true;
  }

  void on(close&& asked) {
    const bool was_open = !std::exchange(closed_, true);
    while (!senders_.empty())
      finish(senders_.pop(), status::closed);
    while (!receivers_.empty())
      finish(receivers_.pop(), status::closed);
    asked.respond(was_open);
  }

  void on(stop /*asked*/) { on(close{}); }

  void on(inspect&& asked) { asked.respond({buffer_.size(), closed_}); }

  void on(preview&& asked) {
    sample first;
    for (std::size_t index = 0; index < std::min(asked.most_items, buffer_.size()); ++index)
      first.items.push_back({.content = buffer_[index]});
    asked.respond(std::move(first));
  }

  [[nodiscard]] bool is_full() const noexcept { return buffer_.size() >= capacity_; }

  /// `items` are on the account, and are moved from.
  void put_first(auto&& items) {
    buffer_.insert(buffer_.begin(), std::make_move_iterator(items.begin()),
                   std::make_move_iterator(items.end()));
    for (; !receivers_.empty() && !buffer_.empty(); buffer_.pop_front())
      hand_over(std::move(buffer_.front()));
  }

  void lose(std::size_t items, std::string_view why) const {
    account_->totals().channel_items_lost += items;
    spdlog::error("{} lost {} items: {}", title_, items, why);
  }

  void accept_one(sender& from) {
    auto& item = from.items[from.accepted++];
    ++items_sent_;
    if (receivers_.empty())
      buffer_.push_back(std::move(item));
    else
      hand_over(std::move(item));
  }

  void hand_over(value&& item) {
    receivers_.front().items.push_back(std::move(item));
    if (receivers_.front().done())
      finish(receivers_.pop(), status::ok);
  }

  /// Gives the slot that has just come free to the first sender.
  void refill() {
    if (senders_.empty() || is_full())
      return;
    accept_one(senders_.front());
    if (senders_.front().done())
      finish(senders_.pop(), status::ok);
  }

  void finish(sender&& party, status end) {
    const auto unsent = std::span{party.items.data(), party.items.size()}.subspan(party.accepted);
    account_->let_go(unsent);
    count_dropped(party, unsent.size());
    party.respond({end, party.accepted});
  }

  void finish(receiver&& party, status end) {
    account_->let_go({party.items.data(), party.items.size()});
    party.respond({end, std::move(party.items)});
  }

  void count_dropped(const send& asked, std::size_t items) noexcept {
    if (asked.is_batch)
      items_dropped_ += items;
  }

  void publish() noexcept {
    constexpr auto relaxed = std::memory_order_relaxed;
    readings_->count.store(buffer_.size(), relaxed);
    readings_->senders_blocked.store(senders_.size(), relaxed);
    readings_->receivers_blocked.store(receivers_.size(), relaxed);
    readings_->items_sent.store(items_sent_, relaxed);
    readings_->items_dropped.store(items_dropped_, relaxed);
    readings_->closed.store(closed_, relaxed);
  }

  std::shared_ptr<account> account_;
  std::shared_ptr<gauges> readings_;
  std::size_t capacity_;
  bool closed_ = false;
  bool reports_leftovers_ = false;
  std::string title_ = "a channel";
  std::uint64_t items_sent_ = 0;
  std::uint64_t items_dropped_ = 0;
  /// Unlike the standard one, it allocates nothing until it is used.
  boost::container::deque<value> buffer_;
  std::vector<value> unreadable_;
  waiters<sender> senders_;
  waiters<receiver> receivers_;
};

local_channel::local_channel(const std::shared_ptr<account>& holdings, std::size_t capacity)
    : channel{holdings, capacity}, actor_{std::in_place, holdings, readings_, capacity} {
  assert(capacity > 0);
}

sample local_channel::peek(std::size_t most_items) const {
  answer<sample> first;
  actor_.send(preview{most_items, first.ask()});
  return std::move(first.get());
}

void local_channel::deliver(message&& what) {
  actor_.send(std::move(what));
}

} // namespace troupe::shared
