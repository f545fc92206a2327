#include "actors/shared/channel.hpp"

namespace troupe::shared {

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
            1.0 * now.items_dropped}}};
}

} // namespace troupe::shared
