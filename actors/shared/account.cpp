#include "actors/shared/account.hpp"

#include "actors/shared/entry.hpp"

#include <spdlog/fmt/fmt.h>

#include <algorithm>
#include <random>
#include <vector>

namespace troupe::shared {
namespace {

/// Ids stay below 2^53, so that they survive JSON.
entry_id random_first_id() {
  std::random_device source;
  return std::uniform_int_distribution<entry_id>{1, entry_id{1} << 52}(source);
}

struct contents {
  explicit contents(std::span<const value> values, std::size_t extra_bytes = 0)
      : bytes{extra_bytes} {
    for (const auto& each : values) {
      bytes += footprint(each);
      for (const auto& handle : each.handles)
        held.push_back(handle->id());
    }
  }

  std::size_t bytes;
  std::vector<entry_id> held;
};

} // namespace

bool quota::try_take(std::size_t amount) noexcept {
  auto before = used_.load();
  while (amount <= limit_ - std::min(before, limit_))
    if (used_.compare_exchange_weak(before, before + amount))
      return true;
  return false;
}

shared_totals::shared_totals(const shared_settings& config)
    : entries{config.max_entries}, bytes{config.max_bytes}, graph{config.cycle_search_depth,
                                                                  config.cycle_search_edges},
      next_id{random_first_id()}, logs_deadlocks{config.lock_diagnostics != "off"} {}

std::size_t footprint(const value& stored) noexcept {
  return sizeof(value) + stored.bytes.size() +
         stored.handles.size() * sizeof(std::shared_ptr<entry>);
}

refusal out_of_bytes(std::size_t limit) {
  return {refusal::kind::capacity,
          fmt::format("Shared objects would take more than {} bytes (shared.max_bytes)", limit)};
}

or_refusal<std::shared_ptr<account>> account::open(const std::shared_ptr<shared_totals>& totals,
                                                   std::size_t own_bytes) {
  if (!totals->entries.try_take(1))
    return refusal{refusal::kind::capacity,
                   fmt::format("there are already {} Shared objects (shared.max_entries)",
                               totals->entries.limit())};
  if (!totals->bytes.try_take(own_bytes)) {
    totals->entries.give_back(1);
    return out_of_bytes(totals->bytes.limit());
  }
  return std::shared_ptr<account>{new account{totals, own_bytes, totals->next_id++}};
}

std::shared_ptr<account> account::open_twin(const std::shared_ptr<shared_totals>& totals,
                                            std::size_t own_bytes, entry_id id) {
  totals->entries.take_anyway(1);
  totals->bytes.take_anyway(own_bytes);
  return std::shared_ptr<account>{new account{totals, own_bytes, id}};
}

account::account(std::shared_ptr<shared_totals> totals, std::size_t own_bytes, entry_id id) noexcept
    : totals_{std::move(totals)}, id_{id}, bytes_{own_bytes} {}

account::~account() {
  if (references_ > 0)
    totals_->graph.unlink_all(id_);
  totals_->bytes.give_back(bytes());
  totals_->entries.give_back(1);
}

std::optional<refusal> account::take_in(std::span<const value> values, std::size_t extra_bytes) {
  const contents coming{values, extra_bytes};
  if (!totals_->bytes.try_take(coming.bytes))
    return out_of_bytes(totals_->bytes.limit());
  if (!coming.held.empty()) {
    if (auto refused = totals_->graph.link(id_, coming.held)) {
      totals_->bytes.give_back(coming.bytes);
      return refused;
    }
    references_ += coming.held.size();
  }
  bytes_.store(bytes() + coming.bytes, std::memory_order_relaxed);
  return std::nullopt;
}

void account::take_over(std::span<const value> values, std::size_t extra_bytes) {
  const contents coming{values, extra_bytes};
  totals_->bytes.take_anyway(coming.bytes);
  if (!coming.held.empty())
    totals_->graph.link_unchecked(id_, coming.held);
  references_ += coming.held.size();
  bytes_.store(bytes() + coming.bytes, std::memory_order_relaxed);
}

void account::let_go(std::span<const value> values, std::size_t extra_bytes) {
  if (values.empty())
    return;
  const contents going{values, extra_bytes};
  if (!going.held.empty()) {
    totals_->graph.unlink(id_, going.held);
    references_ -= going.held.size();
  }
  bytes_.store(bytes() - going.bytes, std::memory_order_relaxed);
  totals_->bytes.give_back(going.bytes);
}

std::optional<refusal> account::replace(const value& before, const value& after) {
  // Sizes wrap, so this takes the bytes that the two have in common off both sides.
  const auto less_common = 0 - std::min(footprint(before), footprint(after));
  auto refused = take_in({&after, 1}, less_common);
  if (!refused)
    let_go({&before, 1}, less_common);
  return refused;
}

} // namespace troupe::shared
