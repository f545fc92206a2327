/// A counter in Redis.
/// Thread: any.
#pragma once

#include "actors/remote/pinned_actor.hpp"
#include "actors/remote/record.hpp"
#include "actors/shared/counter.hpp"

namespace troupe::remote {

class remote_counter final : public shared::counter {
public:
  static constexpr std::size_t own_bytes = 2048;

  remote_counter(std::shared_ptr<shared::account> holdings, const record& place);

  /// The arguments of the `create` that copies a local counter.
  [[nodiscard]] static shared::or_refusal<words> contents_of(counter& model);

  [[nodiscard]] bool is_remote() const noexcept override { return true; }

private:
  struct state;

  void pass_on(operation&& asked) override;

  pinned_actor<state, std::variant<operation>> actor_;
};

} // namespace troupe::remote
