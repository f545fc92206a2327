#include "php_bridge/process/process_state.hpp"

#include "php_bridge/engine/context.hpp"

namespace troupe::php {
namespace {

thread_local shared_process_state from_bootstrap;

template <class Map>
void overlay(Map& base, const Map& changes) {
  for (const auto& [name, value] : changes)
    base.insert_or_assign(name, value);
}

template <class T>
void overlay(std::optional<T>& base, const std::optional<T>& change) {
  if (change)
    base = change;
}

} // namespace

const process_state& current_process_state() noexcept {
  static const process_state unchanged;
  auto* running = context::current();
  return running && running->share().process ? *running->share().process : unchanged;
}

process_state& own_process_state() {
  auto& state = context::current()->share().process;
  if (state.use_count() != 1)
    state = std::make_shared<process_state>(current_process_state());
  return *state;
}

void bequeath_process_state() {
  from_bootstrap = context::current()->share().process;
}

void adopt_process_state(const shared_process_state& dispatcher) {
  auto& state = context::current()->share().process;
  if (!state)
    state = from_bootstrap ? from_bootstrap : dispatcher;
  if (dispatcher && state != dispatcher) {
    auto& own = own_process_state();
    overlay(own.environment, dispatcher->environment);
    overlay(own.umask, dispatcher->umask);
    overlay(own.syslog, dispatcher->syslog);
    overlay(own.text_domain, dispatcher->text_domain);
    overlay(own.text_domains, dispatcher->text_domains);
  }
  apply_umask();
}

} // namespace troupe::php
