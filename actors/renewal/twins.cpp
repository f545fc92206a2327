#include "actors/renewal/twins.hpp"

#include "actors/registry/stored_entries.hpp"
#include "actors/shared/local_channel.hpp"
#include "actors/shared/local_map.hpp"
#include "actors/shared/mutex.hpp"
#include "actors/shared/resource_pool.hpp"

#include <spdlog/spdlog.h>

namespace troupe::renewal {
namespace {

using shared::entry_type;
using shared::once;
using shared::resource_pool;

handle describe(const shared::entry& subject) {
  handle about{subject.id(), static_cast<std::uint8_t>(subject.type())};
  if (subject.is_remote())
    about.stored_key = subject.name();
  if (subject.type() == entry_type::channel) {
    about.limit = static_cast<const channel&>(subject).capacity();
  } else if (subject.type() == entry_type::map) {
    about.limit = static_cast<const map&>(subject).max_entries().value_or(0);
  } else if (subject.type() == entry_type::once) {
    about.limit = static_cast<const once&>(subject).on_failure() == once::failure_mode::poison;
  } else if (subject.type() == entry_type::pool) {
    const auto& pool = static_cast<const resource_pool&>(subject);
    about.limit = pool.max_size();
    about.idle_timeout_ms = pool.idle_timeout().count();
  }
  return about;
}

} // namespace

void twins::begin(bool is_successor) {
  is_giving_ = is_successor;
  auto& the_names = known_[0];
  if (is_successor)
    stand_in(the_names);
}

void twins::write(writer& out, const target_ptr& subject) {
  out(describe(*subject));
  if (subject->is_remote())
    return;
  const auto [place, is_new] = known_.try_emplace(subject->id(), record{subject});
  ++place->second.sent;
  move_if_due(place->second);
  if (subject->type() == entry_type::pool)
    out(is_new ? static_cast<resource_pool&>(*subject).callbacks() : nullptr);
}

target_ptr twins::read(reader& in) {
  const auto about = in.take<handle>();
  if (!about.stored_key.empty())
    return open_stored(about);
  auto* known = find(about.id);
  const bool is_new = !known;
  if (is_new)
    stand_in(*(known = &(known_[about.id] = {make_twin(about)})));
  const auto subject = known->subject;
  reader::require(subject->type() == entry_type{about.type}, "an entry has changed its type");
  ++known->received;

  if (subject->type() == entry_type::pool) {
    auto callbacks = in.take<std::shared_ptr<shared::pool_callbacks>>();
    reader::require(callbacks || !is_new, "a pool has no callbacks");
    if (is_new)
      static_cast<resource_pool&>(*subject).set_callbacks(std::move(callbacks));
  }
  return subject;
}

target_ptr twins::make_twin(const handle& about) const {
  switch (const entry_type type{about.type}) {
  case entry_type::counter:
  case entry_type::flag:
  case entry_type::atomic:
    return entries_.make_twin<cell>(about.id, type, 0);
  case entry_type::once:
    return entries_.make_twin<once>(about.id, once::failure_mode{about.limit != 0});
  case entry_type::mutex:
    return entries_.make_twin<shared::mutex>(about.id);
  case entry_type::map:
    return entries_.make_twin<shared::local_map>(
        about.id, about.limit > 0 ? std::optional{about.limit} : std::nullopt,
        entries_.timer_loop());
  case entry_type::channel:
    reader::require(about.limit > 0, "a channel has no room");
    return entries_.make_twin<shared::local_channel>(about.id, about.limit);
  case entry_type::pool:
    reader::require(about.limit > 0, "a pool has no room");
    return entries_.make_twin<resource_pool>(about.id, about.limit,
                                             std::chrono::milliseconds{about.idle_timeout_ms});
  }
  throw bad_message{"an unknown type of entry"};
}

target_ptr twins::open_stored(const handle& about) const {
  const remote::subject wanted{about.stored_key, entry_type{about.type}, about.limit};
  reader::require(wanted.type == entry_type::channel || wanted.type == entry_type::map ||
                      wanted.type == entry_type::counter,
                  "no store keeps that type");
  target_ptr opened;
  if (const auto store = entries_.store_of(wanted.key)) {
    opened = remote::stored_entries{store}.attach_twin(entries_, wanted);
  } else {
    spdlog::warn("\"{}\" no longer matches shared.stores, so a handle on it now has an empty entry",
                 wanted.key);
    auto local = about;
    local.id = entries_.totals().next_id++;
    opened = make_twin(local);
  }
  opened->rename(wanted.key);
  return opened;
}

void twins::stand_in(record& made) {
  if (!is_movable(made.subject))
    return;
  made.is_there = true;
  with_owner(made.subject, [&]<class Owner>(std::type_identity<Owner>) {
    deliver<Owner>(made.subject, shared::stand_in<Owner>{there_.shared_from_this()});
  });
}

twins::record* twins::find(shared::entry_id id) noexcept {
  const auto found = known_.find(id);
  return found == known_.end() ? nullptr : &found->second;
}

void twins::set_giving(bool is_giving) {
  is_giving_ = is_giving;
  for (auto& [id, known] : known_)
    move_if_due(known);
}

void twins::move_if_due(record& known) {
  if (!is_giving_ || known.is_there || known.is_moving || !is_movable(known.subject))
    return;
  set_moving(known, true);
  due_to_move_.push_back(known.subject);
}

void twins::set_moving(record& known, bool is_moving) noexcept {
  moves_ +=
      static_cast<int>(is_moving) - static_cast<int>(std::exchange(known.is_moving, is_moving));
}

void twins::note_sent_part(record& moving, bool is_last) {
  set_moving(moving, !is_last);
  moving.is_there = is_last;
  if (!is_last)
    due_to_move_.push_back(moving.subject);
}

void twins::note_received_part(record& moving, bool is_last) {
  set_moving(moving, !is_last);
  moving.is_there = !is_last;
  // It may have left before the other end heard that it takes over.
  move_if_due(moving);
}

void twins::start_moves() {
  for (const auto& target : std::exchange(due_to_move_, {}))
    with_owner(target, [&]<class Owner>(std::type_identity<Owner>) {
      deliver<Owner>(target, shared::move_to<Owner>{there_.shared_from_this()});
    });
}

void twins::collect(const std::function<void(writer&)>& send) {
  std::erase_if(known_, [&](const auto& each) {
    const auto& [id, known] = each;
    if (known.subject.use_count() != 1 || known.is_moving || !is_movable(known.subject))
      return false;
    if (known.is_there)
      send(writer{*this}(frame::release, id, known.sent, known.received));
    return known.is_there || (known.sent == 0 && known.received == 0);
  });
}

void twins::take_release(reader& in) {
  auto* const known = find(in.take<shared::entry_id>());
  const auto sent_there = in.take<std::uint64_t>();
  const auto received_there = in.take<std::uint64_t>();
  // If it has moved since, this end may have released it too.
  if (known) {
    known->received -= std::min(known->received, sent_there);
    known->sent -= std::min(known->sent, received_there);
  }
}

std::size_t twins::close(shared::abandon ended) {
  std::size_t incomplete = 0;
  due_to_move_.clear();
  moves_ = 0;
  for (const auto& each : std::exchange(known_, {})) {
    const auto& known = each.second;
    if (!is_movable(known.subject))
      continue;
    with_owner(known.subject, [&]<class Owner>(std::type_identity<Owner>) {
      if (known.is_there && !is_giving_) {
        deliver<Owner>(known.subject, typename Owner::arrive{});
        ++incomplete;
      }
      if constexpr (std::is_constructible_v<typename Owner::message, shared::abandon>)
        deliver<Owner>(known.subject, ended);
    });
  }
  return incomplete;
}

} // namespace troupe::renewal
