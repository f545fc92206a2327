#include "actors/shared/channel.hpp"

#include <spdlog/spdlog.h>

namespace troupe::shared {

std::string channel::title() const {
  const auto key = name();
  return key.empty() ? fmt::format("channel {}", id()) : fmt::format("channel \"{}\"", key);
}

void channel::note_unreadable_item() {
  ++items_set_aside_;
  spdlog::warn("{} keeps an item that could not be read, until retryUnreadable() or "
               "discardUnreadable()",
               title());
}

void channel::shut_down() {
  report_leftovers();
  deliver(stop{});
}

report channel::describe() const {
  using enum measurement::kind;
  const auto& now = readings();
  const auto count = static_cast<std::int64_t>(now.count);
  const auto senders = static_cast<std::int64_t>(now.senders_blocked);
  const auto receivers = static_cast<std::int64_t>(now.receivers_blocked);
  return {{{"capacity", static_cast<std::int64_t>(capacity_)},
           {"count", count},
           {"pending", count},
           {"closed", now.closed.load()},
           {"senders_blocked", senders},
           {"receivers_blocked", receivers}},
          {{"channel_count", "Items in the channel.", gauge, 1.0 * count},
           {"channel_pending", "An older name for channel_count.", gauge, 1.0 * count},
           {"channel_capacity", "Items that the channel can hold.", gauge, 1.0 * capacity_},
           {"channel_senders_blocked", "Senders that wait for room.", gauge, 1.0 * senders},
           {"channel_receivers_blocked", "Receivers that wait for items.", gauge, 1.0 * receivers},
           {"channel_items_sent_total", "Items accepted.", counter, 1.0 * now.items_sent},
           {"channel_items_dropped_total", "Items of batches that did not fit.", counter,
            1.0 * now.items_dropped},
           {"channel_items_unreadable_total", "Items that a receiver could not decode.", counter,
            1.0 * items_set_aside_}}};
}

} // namespace troupe::shared
