#include "actors/process/process_state.hpp"

#include "actors/process/language_variable.hpp"
#include "actors/process/umask.hpp"

namespace troupe {
namespace {

thread_local shared_process_state* in_use = nullptr;
thread_local shared_process_state from_bootstrap;
thread_local process_state at_start;

template <class Map>
void overlay(Map& base, const Map& changes) {
  for (const auto& [name, value] : changes)
    base.insert_or_assign(name, value);
}

/// What every thread starts with is no change, and must not undo a bootstrap's.
void overlay_environment(process_state& base, const process_state& changed) {
  for (const auto& each : changed.environment)
    if (const auto first = at_start.environment.find(each.first);
        first == at_start.environment.end() || *first != each)
      base.environment.insert_or_assign(each.first, each.second);
}

template <class T>
void overlay(std::optional<T>& base, const std::optional<T>& change) {
  if (change)
    base = change;
}

} // namespace

void start_process_state(const named_texts& environment) {
  at_start.environment = {environment.begin(), environment.end()};
  at_start.environment.try_emplace("LANGUAGE", original_language());
}

void use_process_state(shared_process_state* state) noexcept {
  in_use = state;
  apply_umask();
}

bool has_process_state() noexcept {
  return in_use != nullptr;
}

const process_state& current_process_state() noexcept {
  static const process_state unchanged;
  return !in_use ? unchanged : *in_use ? **in_use : at_start;
}

process_state& own_process_state() {
  auto& state = *in_use;
  if (state.use_count() != 1)
    state = std::make_shared<process_state>(current_process_state());
  return *state;
}

void make_process_state_default() {
  from_bootstrap = *in_use;
}

void inherit_process_state(const shared_process_state& dispatcher) {
  auto& state = *in_use;
  if (!state)
    state = from_bootstrap ? from_bootstrap : dispatcher;
  if (dispatcher && state != dispatcher) {
    auto& own = own_process_state();
    overlay_environment(own, *dispatcher);
    overlay(own.umask, dispatcher->umask);
    overlay(own.syslog, dispatcher->syslog);
    overlay(own.text_domain, dispatcher->text_domain);
    overlay(own.text_domains, dispatcher->text_domains);
  }
  apply_umask();
}

} // namespace troupe
