#include "actors/registry/stored_entries.hpp"

#include "actors/remote/remote_channel.hpp"
#include "actors/remote/remote_counter.hpp"
#include "actors/remote/remote_map.hpp"

#include <algorithm>
#include <array>

namespace troupe::remote {
namespace {

using shared::entry_type;
using shared::or_refusal;
using shared::refusal;

constexpr std::array kept_types{entry_type::channel, entry_type::map, entry_type::counter};

auto answer_with_subject(std::string key) {
  return [key = std::move(key)](response& got, reply<std::optional<subject>>& respond) {
    const auto name = got.take(0);
    if (!name)
      return respond(std::nullopt);
    const auto* const type = std::ranges::find(kept_types, *name, shared::name_of);
    const auto limit = got.number(1);
    if (type == kept_types.end() || (*type == entry_type::channel && limit == 0))
      return respond.fail("the entry in Redis is damaged");
    respond(subject{key, *type, limit});
  };
}

template <class Entry>
or_refusal<std::shared_ptr<shared::entry>> make(shared::registry& all, const record& place) {
  return std::visit(
      [](auto made) { return or_refusal<std::shared_ptr<shared::entry>>{std::move(made)}; },
      all.make<Entry>(place));
}

} // namespace

std::optional<refusal> stored_entries::refuse(const std::string& key, entry_type type) const {
  if (std::ranges::count(kept_types, type) > 0)
    return std::nullopt;
  return refusal{refusal::kind::type, '"' + key + "\" matches \"" + home_->name() +
                                          "\" in shared.stores, and Redis keeps only a Channel, a "
                                          "Map or a Counter; give the " +
                                          std::string{name_of(type)} + " another key"};
}

or_refusal<stored_entries::create> stored_entries::copy_of(const std::string& key,
                                                           shared::entry& model) const {
  if (auto refused = refuse(key, model.type()))
    return std::move(*refused);
  if (model.is_remote())
    return refusal{refusal::kind::type,
                   "the factory must return a new object, not one that is in Redis already"};

  subject about{key, model.type()};
  or_refusal<words> contents;
  if (auto* queue = dynamic_cast<shared::channel*>(&model)) {
    about.limit = queue->capacity();
    contents = remote_channel::contents_of(*queue);
  } else if (auto* table = dynamic_cast<shared::map*>(&model)) {
    about.limit = table->max_entries().value_or(0);
    contents = remote_map::contents_of(*table);
  } else {
    contents = remote_counter::contents_of(dynamic_cast<shared::counter&>(model));
  }
  if (auto* refused = std::get_if<refusal>(&contents))
    return std::move(*refused);
  return create{std::move(about), std::get<words>(std::move(contents))};
}

or_refusal<std::shared_ptr<shared::entry>> stored_entries::attach(shared::registry& all,
                                                                  const subject& about) const {
  const record place{home_, about};
  if (about.type == entry_type::channel)
    return make<remote_channel>(all, place);
  return about.type == entry_type::map ? make<remote_map>(all, place)
                                       : make<remote_counter>(all, place);
}

std::shared_ptr<shared::entry> stored_entries::attach_twin(shared::registry& all,
                                                           const subject& about) const {
  const record place{home_, about};
  const auto id = all.totals().next_id++;
  if (about.type == entry_type::channel)
    return all.make_twin<remote_channel>(id, place);
  if (about.type == entry_type::map)
    return all.make_twin<remote_map>(id, place);
  return all.make_twin<remote_counter>(id, place);
}

template <class Reply>
void stored_entries::relay(subject about, words operation, Reply respond,
                           const auto& interpret) const {
  home_->post([place = record{home_, std::move(about)}, operation = std::move(operation),
               kept = std::make_shared<Reply>(std::move(respond)), interpret]() mutable {
    place.relay(std::move(operation), std::move(*kept), interpret);
  });
}

void stored_entries::tell(find&& asked) const {
  relay({asked.key}, {"find"}, std::move(asked.respond), answer_with_subject(asked.key));
}

void stored_entries::tell(create&& asked) const {
  asked.contents.insert(asked.contents.begin(), "create");
  relay(asked.about, std::move(asked.contents), std::move(asked.respond),
        answer_with_subject(asked.about.key));
}

void stored_entries::tell(remove&& asked) const {
  relay({asked.key}, {"remove"}, std::move(asked.respond),
        [](const response& got, reply<bool>& respond) { respond(got.number(0) > 0); });
}

} // namespace troupe::remote
