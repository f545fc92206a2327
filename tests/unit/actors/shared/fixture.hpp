/// A registry, and short ways to ask its channels.
#pragma once

#include "actors/registry/registry.hpp"
#include "actors/shared/local_channel.hpp"

#include <memory>
#include <string>
#include <vector>

namespace troupe::shared::testing {

using status = channel::status;
using numbers = std::vector<int>;
using channel_handle = std::shared_ptr<channel>;

inline const shared_settings roomy{.max_entries = 1'000'000,
                                   .max_bytes = std::size_t{1} << 32,
                                   .max_value_bytes = 1024,
                                   .max_channel_bytes = 1024,
                                   .cycle_search_depth = 16,
                                   .cycle_search_edges = 10'000};

inline channel_handle new_channel(registry& home, std::size_t capacity) {
  return std::get<0>(home.make<local_channel>(capacity));
}

inline channel::batch items_of(const numbers& given) {
  channel::batch items;
  for (const auto number : given)
    items.push_back({std::to_string(number), {}});
  return items;
}

inline numbers numbers_of(const channel::batch& items) {
  numbers found;
  for (const auto& item : items)
    found.push_back(std::stoi(item.bytes));
  return found;
}

struct sending : answer<channel::sent> {
  sending(channel& target, channel::batch items, wait_mode wait = wait_mode::blocking) {
    const bool is_batch = items.size() != 1;
    target.tell(channel::send{std::move(items), wait, ask(), is_batch});
  }
};

struct receiving : answer<channel::received> {
  receiving(channel& source, std::size_t wanted, wait_mode wait = wait_mode::blocking) {
    source.tell(channel::receive{wanted, wait, ask()});
  }
};

inline bool close(channel& target) {
  answer<bool> pending;
  target.tell(channel::close{pending.ask()});
  return pending.get();
}

inline channel::condition inspect(channel& target) {
  answer<channel::condition> pending;
  target.tell(channel::inspect{pending.ask()});
  return pending.get();
}

} // namespace troupe::shared::testing
