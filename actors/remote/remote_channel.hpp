/// A channel whose items are in Redis. Its waiters are here, in order. What they take stays in
/// Redis too, under a lease, until PHP has it. Its gauges are this daemon's: `count` and `closed`
/// are as it last saw them.
/// Thread: any.
#pragma once

#include "actors/remote/pinned_actor.hpp"
#include "actors/remote/record.hpp"
#include "actors/shared/channel.hpp"

namespace troupe::remote {

class remote_channel final : public shared::channel {
public:
  static constexpr std::size_t own_bytes = 2048;

  remote_channel(std::shared_ptr<shared::account> holdings, const record& place);

  /// The arguments of the `create` that copies a local channel.
  [[nodiscard]] static shared::or_refusal<words> contents_of(channel& model);

  [[nodiscard]] bool is_remote() const noexcept override { return true; }
  [[nodiscard]] const gauges& readings() const noexcept override;

private:
  class state;

  void deliver(message&& what) override;

  pinned_actor<state, message> actor_;
};

} // namespace troupe::remote
