#include "actors/shared/local_map.hpp"

#include "actors/shared/actor_timer.hpp"
#include "actors/shared/read_cache.hpp"

#include <spdlog/fmt/fmt.h>

#include <map>
#include <set>

namespace troupe::shared {
namespace {

/// A sweep comes this long after the first expiry, so that it frees many keys at once.
constexpr auto sweep_delay = 20ms;
constexpr std::size_t sampled_keys = 20;
/// How much of a map moves to another server between two of its other messages.
constexpr std::size_t bytes_in_a_part = std::size_t{256} * 1024;

std::size_t hash_of(map::key_view which) noexcept {
  return std::hash<map::key_view>{}(which);
}

std::string text_of(const map::key& which) {
  return std::visit([](const auto& each) { return fmt::format("{}", each); }, which);
}

bool is_same(const map::content& left, const map::content& right) noexcept {
  return left == right || (left && right && *left == *right);
}

std::size_t key_footprint(const map::key& which) noexcept {
  const auto* const text = std::get_if<std::string>(&which);
  return local_map::key_bytes + (text ? text->size() : 0);
}

} // namespace

/// Expired keys go before each message, so no handler sees one.
class local_map::table {
public:
  table(std::shared_ptr<account> holdings, std::shared_ptr<versions> published,
        std::optional<std::size_t> max_entries, std::shared_ptr<loop> timer_loop)
      : account_{std::move(holdings)}, versions_{std::move(published)},
        max_entries_{max_entries}, timer_{std::move(timer_loop)} {}

  template <class Message>
  void handle(Message&& what) {
    route_.deliver(std::forward<Message>(what), [this]<class Own>(Own&& own) {
      drop_expired();
      this->on(std::forward<Own>(own));
      if (!expiries_.empty() && next_sweep() < timer_.when())
        set_timer();
    });
  }

  /// Its actor, for the timer. It is set before the first message.
  std::weak_ptr<actor<table, message>> owner;

private:
  /// A tree, since keys may come from clients, who could aim them at one bucket of a hash table.
  using rows = std::map<key, found>;

  void on(sweep /*fired*/) { set_timer(); }
  void on(count&& asked) { asked.respond(rows_.size()); }

  void on(read&& asked) {
    const auto row = rows_.find(asked.which);
    asked.respond(row == rows_.end() ? found{} : row->second);
  }

  void on(write&& asked) {
    const auto row = rows_.find(asked.which);
    const bool exists = row != rows_.end();
    written outcome{.before = exists ? row->second.held : nullptr};
    if (!asked.expected || is_same(*asked.expected, outcome.before)) {
      if (asked.next)
        outcome.refused = exists ? overwrite(*row, asked) : insert(asked);
      else if (exists)
        erase(row);
      outcome.applied = !outcome.refused;
    }
    asked.respond(std::move(outcome));
  }

  void on(clear&& asked) {
    const auto before = rows_.size();
    while (!rows_.empty())
      erase(rows_.begin());
    asked.respond(before);
  }

  void on(list&& asked) {
    std::vector<key> keys;
    keys.reserve(std::min(asked.most, rows_.size()));
    for (auto row = rows_.begin(); row != rows_.end() && keys.size() < asked.most; ++row)
      keys.push_back(row->first);
    asked.respond(std::move(keys));
  }

  // The rows that have moved are not freed, which would take as long again. This server is ending.
  void on(move_to<map>&& order) {
    arrive part{.is_first = !moved_up_to_};
    for (const auto& which : std::exchange(changed_since_moved_, {})) {
      const auto row = rows_.find(which);
      part.rows.emplace_back(which, row == rows_.end() ? found{} : row->second);
    }
    auto next = moved_up_to_ ? rows_.upper_bound(*moved_up_to_) : rows_.begin();
    for (std::size_t bytes = 0; next != rows_.end() && bytes < bytes_in_a_part; ++next) {
      bytes += key_footprint(next->first) + footprint(*next->second.held);
      part.rows.emplace_back(*next);
    }
    part.is_last = next == rows_.end();
    if (part.is_last) {
      moved_up_to_.reset();
      route_.point_at(order.there);
      publish_change_to_all();
    } else {
      moved_up_to_ = part.rows.back().first;
    }
    order.there->forward(route_.id(), std::move(part));
  }

  void on(arrive&& part) {
    if (part.is_first)
      on(clear{});
    for (auto& [which, kept] : part.rows) {
      if (const auto before = rows_.find(which); before != rows_.end())
        erase(before);
      if (!kept.held)
        continue;
      account_->take_over({kept.held.get(), 1}, key_footprint(which));
      write given{.next = std::move(kept.held), .expires = kept.expires};
      fill(*rows_.try_emplace(rows_.end(), std::move(which)), given);
    }
    if (part.is_last) {
      publish_change_to_all();
      route_.point_at(nullptr);
      set_timer();
    }
  }

  std::optional<refusal> insert(write& asked) {
    if (rows_.size() == max_entries_)
      return full(rows_.size());
    if (auto refused = account_->take_in({asked.next.get(), 1}, key_footprint(asked.which)))
      return refused;
    fill(*rows_.try_emplace(std::move(asked.which)).first, asked);
    return std::nullopt;
  }

  std::optional<refusal> overwrite(rows::value_type& row, write& asked) {
    if (auto refused = account_->replace(*row.second.held, *asked.next))
      return refused;
    fill(row, asked);
    return std::nullopt;
  }

  void fill(rows::value_type& row, write& asked) {
    auto& [which, kept] = row;
    kept.held = std::move(asked.next);
    if (asked.expires) {
      expiries_.erase({kept.expires, &which});
      kept.expires = *asked.expires;
      if (kept.expires != never)
        expiries_.emplace(kept.expires, &which);
    }
    publish_change(which);
  }

  void erase(rows::iterator row) {
    const auto& [which, kept] = *row;
    account_->let_go({kept.held.get(), 1}, key_footprint(which));
    expiries_.erase({kept.expires, &which});
    publish_change(which);
    rows_.erase(row);
  }

  void publish_change(const key& which) {
    ++(*versions_)[hash_of(view_of(which)) % versions_->size()];
    if (moved_up_to_ && which <= *moved_up_to_)
      changed_since_moved_.insert(which);
  }

  void publish_change_to_all() {
    for (auto& each : *versions_)
      ++each;
  }

  void drop_expired() {
    if (expiries_.empty())
      return;
    const auto now = deadline_clock::now();
    while (!expiries_.empty() && expiries_.begin()->first <= now)
      erase(rows_.find(*expiries_.begin()->second));
  }

  [[nodiscard]] instant next_sweep() const noexcept {
    return expiries_.empty() ? never : expiries_.begin()->first + sweep_delay;
  }

  void set_timer() {
    timer_.set(next_sweep(), [self = owner] {
      if (const auto alive = self.lock())
        alive->send(sweep{});
    });
  }

  std::shared_ptr<account> account_;
  route<map> route_{account_.get()};
  std::shared_ptr<versions> versions_;
  std::optional<std::size_t> max_entries_;
  rows rows_;
  std::set<std::pair<instant, const key*>> expiries_;
  actor_timer timer_;
  /// Set while it is moving.
  std::optional<key> moved_up_to_;
  std::set<key> changed_since_moved_;
};

local_map::local_map(const std::shared_ptr<account>& holdings,
                     std::optional<std::size_t> max_entries, std::shared_ptr<loop> timer_loop)
    : map{holdings, max_entries} {
  const auto state =
      std::make_shared<table>(holdings, versions_, max_entries, std::move(timer_loop));
  state->owner = actor_ = std::make_shared<actor<table, message>>(state);
}

template <class Outcome, class Question>
Outcome local_map::ask(Question question) const {
  answer<Outcome> pending;
  question.respond = pending.ask();
  actor_->send(std::move(question));
  return std::move(pending.get());
}

void local_map::deliver(message&& what) {
  actor_->send(std::move(what));
}

std::optional<map::content> local_map::look_up(key_view which) const {
  const auto hash = hash_of(which);
  const read_cache::question asked{id(), which, hash, (*versions_)[hash % versions_->size()]};
  // After the version is read: a map that leaves says so first, and then changes every version.
  if (is_away())
    return std::nullopt;
  auto& cache = read_cache::of_this_thread();
  if (auto known = cache.find(asked))
    return known;
  answer<found> pending;
  actor_->send(read{copy_of(which), pending.ask()});
  auto& got = pending.get();
  if (!pending.failure().empty())
    return std::nullopt;
  cache.keep(asked, got);
  return std::move(got.held);
}

report local_map::describe() const {
  std::vector<std::string> first;
  for (const auto& which : ask<std::vector<key>>(list{sampled_keys}))
    first.push_back(text_of(which));
  return report_of(ask<std::size_t>(count{}), std::move(first));
}

sample local_map::peek(std::size_t most_items) const {
  sample first;
  for (const auto& which : ask<std::vector<key>>(list{most_items}))
    if (const auto held = ask<found>(read{which}).held)
      first.items.push_back({text_of(which), *held});
  return first;
}

} // namespace troupe::shared
