/// One daemon's claims on the items that it has taken from a channel in Redis, and that PHP does
/// not have yet. Redis keeps a copy under each claim's id, and offers it again if the claim lapses.
/// Thread: the store's. A receipt may be released on any.
/// Lifetime: its receipts and its calls share it.
#pragma once

#include "actors/remote/record.hpp"
#include "actors/shared/channel.hpp"

#include <chrono>
#include <memory>
#include <mutex>
#include <set>
#include <string>

namespace troupe::remote {

class leases : public std::enable_shared_from_this<leases> {
public:
  explicit leases(record place);

  /// How long one lasts unless it is renewed.
  [[nodiscard]] std::chrono::milliseconds term() const noexcept;

  /// One that no daemon has used.
  [[nodiscard]] std::string next_id();

  /// Renews that lease until the receipt is released, and then acknowledges it.
  [[nodiscard]] shared::channel::receipt hold(std::string id);

  [[nodiscard]] static const std::string& id_of(const shared::channel::receipt& held) noexcept;

  /// It is neither renewed nor acknowledged from now on, so its items come back.
  void let_lapse(const std::string& id) { open_.erase(id); }

  /// Sends the acknowledgements that are due.
  void settle();

private:
  struct claim;

  void note_release(const std::string& id);
  void renew_later();

  const record place_;
  const std::string id_prefix_;
  std::uint64_t last_id_ = 0;
  /// Until Redis has the acknowledgement.
  std::set<std::string> open_;
  bool is_renewing_ = false;

  std::mutex mutex_;
  words released_;
};

} // namespace troupe::remote
