/// One entry in a store, as its actor reaches it, and the form that values take there.
/// Thread: the store's.
#pragma once

#include "actors/core/value.hpp"
#include "actors/remote/store.hpp"
#include "actors/shared/refusal.hpp"

#include <memory>
#include <optional>
#include <span>
#include <string>
#include <utility>

namespace troupe::remote {

struct record {
  std::shared_ptr<store> home;
  subject about;

  void call(words operation, response_handler done) const {
    home->call(about, std::move(operation), std::move(done));
  }

  /// Answers `respond` by one call: with its failure, or as `interpret(response&, respond&)` does.
  template <class Reply>
  void relay(words operation, Reply respond, const auto& interpret) const {
    call(std::move(operation),
         [kept = std::make_shared<Reply>(std::move(respond)), interpret](response&& got) {
           if (got.failure.empty())
             interpret(got, *kept);
           else
             kept->fail(std::move(got.failure));
         });
  }
};

/// One byte for the format's version, then the value's bytes.
[[nodiscard]] inline std::string stored_form(const value& item) {
  return static_cast<char>(item.format) + item.bytes;
}

/// It checks nothing. The decoder does, where the value is used.
[[nodiscard]] inline value from_stored(std::string stored) {
  const auto format = static_cast<std::uint8_t>(stored[0]);
  return {std::move(stored.erase(0, 1)), {}, format};
}

[[nodiscard]] inline std::optional<shared::refusal> refuse_handles(std::span<const value> items) {
  for (const auto& item : items)
    if (!item.handles.empty())
      return shared::refusal{shared::refusal::kind::type,
                             "a value in Redis cannot hold a Shared object, since a handle means "
                             "nothing to another daemon; store its Registry key"};
  return std::nullopt;
}

} // namespace troupe::remote
