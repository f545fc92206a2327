#include "actors/remote/leases.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <random>
#include <ranges>

namespace troupe::remote {
namespace {

/// So a lease outlasts one renewal that is lost.
constexpr int renewals_in_a_term = 3;
constexpr std::chrono::milliseconds shortest_term = 1s;

std::string random_prefix() {
  std::random_device source;
  return fmt::format("{:08x}{:08x}{:08x}-", source(), source(), source());
}

} // namespace

struct leases::claim {
  claim(std::shared_ptr<leases> given_owner, std::string given_id)
      : owner{std::move(given_owner)}, id{std::move(given_id)} {}
  claim(const claim&) = delete;
  claim& operator=(const claim&) = delete;
  ~claim() { owner->note_release(id); }

  std::shared_ptr<leases> owner;
  std::string id;
};

leases::leases(record place) : place_{std::move(place)}, id_prefix_{random_prefix()} {}

std::chrono::milliseconds leases::term() const noexcept {
  return std::max(renewals_in_a_term * place_.home->config().timeout, shortest_term);
}

std::string leases::next_id() {
  return id_prefix_ + std::to_string(++last_id_);
}

shared::channel::receipt leases::hold(std::string id) {
  open_.insert(id);
  renew_later();
  return std::make_shared<claim>(shared_from_this(), std::move(id));
}

const std::string& leases::id_of(const shared::channel::receipt& held) noexcept {
  return static_cast<const claim*>(held.get())->id;
}

void leases::note_release(const std::string& id) {
  {
    const std::scoped_lock lock{mutex_};
    released_.push_back(id);
  }
  place_.home->post([self = shared_from_this()] { self->settle(); });
}

void leases::settle() {
  std::unique_lock lock{mutex_};
  auto ids = std::exchange(released_, {});
  lock.unlock();
  std::erase_if(ids, [this](const std::string& id) { return !open_.contains(id); });
  if (ids.empty())
    return;
  words operation{"acknowledge"};
  operation.insert(operation.end(), ids.begin(), ids.end());
  place_.call(std::move(operation), [self = shared_from_this(), ids](const response& got) {
    if (got.failure.empty() || self->place_.home->is_up()) {
      for (const auto& id : ids)
        self->open_.erase(id);
    } else {
      // Unlike other operations it can be sent twice, and the next renewal does so.
      const std::scoped_lock again{self->mutex_};
      self->released_.insert(self->released_.end(), ids.begin(), ids.end());
    }
  });
}

void leases::renew_later() {
  if (std::exchange(is_renewing_, true))
    return;
  place_.home->after(term() / renewals_in_a_term, [this, self = shared_from_this()] {
    is_renewing_ = false;
    if (open_.empty())
      return;
    settle();
    words operation{"renew", std::to_string(term().count())};
    operation.insert(operation.end(), open_.begin(), open_.end());
    place_.call(std::move(operation), [](const response& /*a failure is tried again*/) {});
    renew_later();
  });
}

} // namespace troupe::remote
