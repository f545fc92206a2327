/// A bounded queue between any threads, as its users see it: the messages that it takes, and its
/// answers. Each question is answered exactly once. Where the items are kept is up to a subclass.
/// Thread: any.
/// Lifetime: whoever waits for an answer keeps a handle meanwhile.
#pragma once

#include "actors/core/answer.hpp"
#include "actors/core/value.hpp"
#include "actors/shared/entry.hpp"
#include "actors/shared/route.hpp"
#include "actors/shared/waiters.hpp"

#include <boost/container/small_vector.hpp>

#include <algorithm>
#include <atomic>
#include <cstdint>
#include <memory>
#include <optional>
#include <variant>
#include <vector>

namespace troupe::shared {

class channel : public entry {
public:
  using batch = boost::container::small_vector<value, 1>;

  /// A store keeps a copy of the items that it has handed out, for as long as their receipt is
  /// held. Release it once PHP has them.
  using receipt = std::shared_ptr<const void>;

  /// Why a transfer ended. With any but `ok`, part of a batch may still have moved.
  enum class status : std::uint8_t { ok, would_wait, withdrawn, closed };

  struct sent {
    status end = status::closed;
    /// The items that went in, from the first.
    std::size_t accepted = 0;
    std::optional<refusal> refused{};
  };

  struct received {
    status end = status::closed;
    batch items{};
    std::vector<receipt> receipts{};
  };

  struct condition {
    std::size_t count = 0;
    bool closed = true;
  };

  struct send {
    batch items{};
    wait_mode wait = wait_mode::blocking;
    reply<sent> respond{};
    /// What a batch leaves unsent counts as dropped.
    bool is_batch = false;
    /// Items of its batch that went in before it moved here, and are no longer in `items`.
    std::size_t accepted_before = 0;
  };

  struct receive {
    /// At least 1.
    std::size_t wanted = 1;
    wait_mode wait = wait_mode::blocking;
    reply<received> respond{};
    /// What it has been given while it waits for more.
    batch items{};
  };

  /// The answer is true for the one that closed it.
  struct close {
    reply<bool> respond{};
  };

  struct inspect {
    reply<condition> respond{};
  };

  /// Items that a receiver was given but cannot pass on. They go first again, even past capacity.
  struct put_back {
    batch items{};
    std::vector<receipt> receipts{};
  };

  /// An item that its receiver could not decode. It is kept apart, where it takes no slot.
  struct set_aside {
    value item{};
  };

  /// The answer is how many items were set aside, before this.
  struct review {
    /// `retry` is a `put_back` of them all.
    enum class action : std::uint8_t { count, retry, discard };

    action what = action::count;
    reply<std::size_t> respond{};
  };

  /// The answer is a copy of the first few items, if they are in this process.
  struct preview {
    std::size_t most_items = 0;
    reply<sample> respond{};
  };

  /// Whoever holds it is being stopped. So items that it ends with are lost, not thrown away by the
  /// application, and are logged under this title, and counted.
  struct watch_leftovers {
    std::string title;
  };

  /// This daemon's receivers must end. A local channel closes. One in a store only looks closed to
  /// them, so that work which is draining can still send, and other daemons take the backlog.
  struct stop {};

  struct arrive {
    std::vector<value> items{};
    std::vector<value> unreadable{};
    bool closed = false;
  };

  using message =
      std::variant<send, receive, withdrawal, put_back, set_aside, review, close, inspect, arrive,
                   preview, watch_leftovers, stop, stand_in<channel>, move_to<channel>>;

  /// For a scrape. They may lag an answer by a moment.
  struct gauges {
    std::atomic<std::size_t> count = 0;
    std::atomic<std::size_t> senders_blocked = 0;
    std::atomic<std::size_t> receivers_blocked = 0;
    std::atomic<std::uint64_t> items_sent = 0;
    std::atomic<std::uint64_t> items_dropped = 0;
    std::atomic<bool> closed = false;
  };

  /// What a slot counts for, against `shared.max_channel_bytes`.
  static constexpr std::size_t slot_bytes = 32;

  [[nodiscard]] static std::size_t max_capacity(const shared_settings& config) noexcept {
    return std::max<std::size_t>(config.max_channel_bytes / slot_bytes, 1);
  }

  void tell(message&& what) {
    if (std::holds_alternative<send>(what) || std::holds_alternative<receive>(what))
      count_op();
    else if (std::holds_alternative<set_aside>(what))
      note_unreadable_item();
    deliver(std::move(what));
  }

  /// `tell`, for a message that its twin has counted.
  virtual void deliver(message&& what) = 0;

  [[nodiscard]] report describe() const override;
  void shut_down() override;
  void report_leftovers() { deliver(watch_leftovers{title()}); }

  [[nodiscard]] std::size_t capacity() const noexcept { return capacity_; }
  [[nodiscard]] virtual const gauges& readings() const noexcept = 0;

protected:
  channel(std::shared_ptr<account> holdings, std::size_t capacity) noexcept
      : entry{entry_type::channel, std::move(holdings)}, capacity_{capacity} {}

  /// What the log calls it.
  [[nodiscard]] std::string title() const;

private:
  void note_unreadable_item();

  std::size_t capacity_;
  std::atomic<std::uint64_t> items_set_aside_ = 0;
};

} // namespace troupe::shared
