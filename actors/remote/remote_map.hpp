/// A map whose values are in Redis, where Redis's clock expires them. Nothing is cached here.
/// Thread: any.
#pragma once

#include "actors/remote/pinned_actor.hpp"
#include "actors/remote/record.hpp"
#include "actors/shared/map.hpp"

namespace troupe::remote {

class remote_map final : public shared::map {
public:
  static constexpr std::size_t own_bytes = 2048;

  remote_map(std::shared_ptr<shared::account> holdings, const record& place);

  /// The arguments of the `create` that copies a local map.
  [[nodiscard]] static shared::or_refusal<words> contents_of(map& model);

  [[nodiscard]] bool is_remote() const noexcept override { return true; }

  /// It has the number of keys as this daemon last saw it.
  [[nodiscard]] shared::report describe() const override;

private:
  class state;

  void deliver(message&& what) override;

  pinned_actor<state, message> actor_;
};

} // namespace troupe::remote
