#include "actors/shared/local_channel.hpp"

#include "actors/core/prefetch.hpp"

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
    route_.deliver(std::forward<Message>(what),
                   [this]<class Own>(Own&& own) { this->on(std::forward<Own>(own)); });
    publish();
  }

private:
  struct sender : send {
    std::size_t accepted = 0;

    [[nodiscard]] bool done() const noexcept { return accepted == items.size(); }
  };

  struct receiver : receive {
    [[nodiscard]] bool done() const noexcept { return items.size() == wanted; }
  };

  void on(send&& asked) {
    if (closed_ || (asked.wait == wait_mode::immediate && is_full())) {
      count_dropped(asked, asked.items.size());
      return asked.respond({closed_ ? status::closed : status::would_wait, asked.accepted_before});
    }
    if (auto refused = account_->take_in({asked.items.data(), asked.items.size()}))
      return asked.respond({.accepted = asked.accepted_before, .refused = std::move(refused)});

    sender asker{std::move(asked)};
    while (!asker.done() && !is_full())
      accept_one(asker);
    if (asker.done())
      finish(std::move(asker), status::ok);
    else if (asker.wait == wait_mode::immediate)
      finish(std::move(asker), status::would_wait);
    else
      senders_.push(std::move(asker));
  }

  void on(receive&& asked) {
    receiver asker{std::move(asked)};
    if (!asker.items.empty())
      account_->take_over({asker.items.data(), asker.items.size()});
    while (!asker.done() && !buffer_.empty()) {
      asker.items.push_back(std::move(buffer_.front()));
      buffer_.pop_front();
      refill();
    }
    if (asker.done())
      finish(std::move(asker), status::ok);
    else if (closed_)
      finish(std::move(asker), status::closed);
    else if (asker.wait == wait_mode::immediate)
      finish(std::move(asker), status::would_wait);
    else
      receivers_.push(std::move(asker));
  }

  void on(withdrawal which) {
    if (auto asker = receivers_.withdraw(which))
      finish(std::move(*asker), status::withdrawn);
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

  void on(move_to<channel>&& order) {
    arrive contents{
        {std::make_move_iterator(buffer_.begin()), std::make_move_iterator(buffer_.end())},
        std::exchange(unreadable_, {}),
        closed_};
    buffer_.clear();
    account_->let_go(contents.items);
    account_->let_go(contents.unreadable);
    route_.point_at(std::move(order.there));
    route_.forward(std::move(contents));

    while (!senders_.empty()) {
      auto asker = senders_.pop();
      asker.items.erase(asker.items.begin(), asker.items.begin() + asker.accepted);
      asker.accepted_before += asker.accepted;
      move_waiter<send>(asker);
    }
    while (!receivers_.empty()) {
      auto asker = receivers_.pop();
      move_waiter<receive>(asker);
    }
  }

  template <class Question>
  void move_waiter(Question& asker) {
    account_->let_go({asker.items.data(), asker.items.size()});
    route_.forward(std::move(asker));
  }

  void on(arrive&& contents) {
    account_->take_over(contents.items);
    account_->take_over(contents.unreadable);
    put_first(contents.items);
    unreadable_ = std::move(contents.unreadable);
    closed_ = contents.closed;
    route_.point_at(nullptr);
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
    if (receivers_.front().done()) {
      finish(receivers_.pop(), status::ok);
      prefetch_receivers();
    }
  }

  /// In a long line, the first have waited until the processor's cache has forgotten them.
  void prefetch_receivers() noexcept {
    if (receivers_.size() < 2)
      return;
    prefetch(receivers_.front().respond.ticket(), sizeof(filled_slot<received>));
    prefetch(&*std::next(receivers_.begin()), sizeof(receiver));
  }

  /// Gives the slot that has just come free to the first sender.
  void refill() {
    if (senders_.empty() || is_full())
      return;
    accept_one(senders_.front());
    if (senders_.front().done())
      finish(senders_.pop(), status::ok);
  }

  void finish(sender&& asker, status end) {
    const auto unsent = std::span{asker.items.data(), asker.items.size()}.subspan(asker.accepted);
    account_->let_go(unsent);
    count_dropped(asker, unsent.size());
    asker.respond({end, asker.accepted_before + asker.accepted});
  }

  void finish(receiver&& asker, status end) {
    account_->let_go({asker.items.data(), asker.items.size()});
    asker.respond({end, std::move(asker.items)});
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
  route<channel> route_{account_.get()};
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
