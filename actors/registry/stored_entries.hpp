/// A store's side of the Registry: it finds, creates and removes entries by key, for all daemons.
/// Thread: any. Its answers cross the network, and may fail.
#pragma once

#include "actors/core/answer.hpp"
#include "actors/registry/registry.hpp"
#include "actors/remote/store.hpp"

#include <memory>
#include <optional>
#include <string>

namespace troupe::remote {

class stored_entries {
public:
  struct find {
    std::string key;
    reply<std::optional<subject>> respond{};
  };

  /// The answer is what the key has afterwards, since another daemon may have come first.
  struct create {
    subject about;
    words contents;
    reply<std::optional<subject>> respond{};
  };

  /// The answer is whether there was an entry.
  struct remove {
    std::string key;
    reply<bool> respond{};
  };

  explicit stored_entries(std::shared_ptr<store> home) noexcept : home_{std::move(home)} {}

  [[nodiscard]] static bool is_remote() noexcept { return true; }

  /// Why a key of this store cannot have that type, if it cannot.
  [[nodiscard]] std::optional<shared::refusal> refuse(const std::string& key,
                                                      shared::entry_type type) const;

  /// The message that creates a copy of a local entry, with what that holds now.
  [[nodiscard]] shared::or_refusal<create> copy_of(const std::string& key,
                                                   shared::entry& model) const;

  /// Makes this daemon's actor for an entry that was found or created.
  [[nodiscard]] shared::or_refusal<std::shared_ptr<shared::entry>>
  attach(shared::registry& all, const subject& about) const;

  /// The same for a handle that another server has passed on. No limit refuses it.
  [[nodiscard]] std::shared_ptr<shared::entry> attach_twin(shared::registry& all,
                                                           const subject& about) const;

  void tell(find&& asked) const;
  void tell(create&& asked) const;
  void tell(remove&& asked) const;

private:
  template <class Reply>
  void relay(subject about, words operation, Reply respond, const auto& interpret) const;

  std::shared_ptr<store> home_;
};

} // namespace troupe::remote
