#include "php_bridge/fibers/fiber_context.hpp"

#include "actors/workers/worker.hpp"

#include <spdlog/spdlog.h>

namespace troupe::php {
namespace {

struct spare_memory {
  void* start = nullptr;
  std::size_t bytes = 0;

  ~spare_memory() { ::operator delete(start); }
};

thread_local spare_memory spare;

/// library/Internal/OwnState.php keeps it in a WeakMap, by the fiber.
bool may_have_library_state() noexcept {
  return GC_FLAGS(fiber::running_identity()) & IS_OBJ_WEAKLY_REFERENCED;
}

void end_library_state() {
  if (auto* type = find_in<zend_class_entry>(EG(class_table), R"(troupe\internal\ownstate)"))
    zend_call_known_function(find_in<zend_function>(&type->function_table, "end"), nullptr, type,
                             nullptr, 0, nullptr, nullptr);
}

} // namespace

void* fiber_context::operator new(std::size_t bytes) { // NOLINT(misc-new-delete-overloads)
  return spare.start && spare.bytes == bytes ? std::exchange(spare.start, nullptr)
                                             : ::operator new(bytes);
}

void fiber_context::operator delete(void* memory, [[maybe_unused]] std::size_t bytes) noexcept {
#ifndef __SANITIZE_ADDRESS__
  std::swap(memory, spare.start);
  spare.bytes = bytes;
#endif
  if (memory)
    ::operator delete(memory);
}

fiber_context::fiber_context(worker& home, web_state* web)
    : context{home}, state_{web, !home.is_shared_by_requests()} {}

void fiber_context::launch(std::unique_ptr<fiber_context> made) {
  made.release()->resume();
}

void fiber_context::schedule(std::unique_ptr<fiber_context> made) {
  auto* self = made.release();
  self->home().make_ready(*self);
}

void fiber_context::wake() noexcept {
  if (this == current())
    context::wake();
  else
    home().make_ready(*this);
}

void fiber_context::end_state() {
  if (may_have_library_state())
    step(end_library_state);
  if (would_leak())
    step([] { gc_collect_cycles(); });
  state_.end([this](auto... parts) { steps(parts...); }, [this] { return is_last_of_family(); });
  // A destructor may have cut that short with exit(), or have used a library since.
  if (may_have_library_state())
    step(end_library_state);
}

void fiber_context::pause() {
  paused_at_ = EG(current_execute_data);
  if (may_switch(fiber_->is_innermost()))
    fiber_->leave();
  else
    home().events().run_once();
  paused_at_ = nullptr;
}

void fiber_context::resume() {
  if (!fiber_) {
    fiber_ = fiber::take();
    if (!fiber_) {
      spdlog::error("cannot map a stack for another fiber; see vm.max_map_count");
      reject();
      delete this;
      return;
    }
    state_.prepare(share().settings);
    fiber_->assign([this] { run(); }, {reinterpret_cast<const std::byte*>(this), sizeof(*this)});
  }

  bool ended = false;
  {
    const entered now{*this};
    const running_request::scope shown{home().metrics().running, incoming()};
    const auto thread_limit = PG(memory_limit);
    state_.enter();
    std::swap(deferred_bailout_, deferred_bailout());
    {
      const metered_run metered{thread_limit};
      if (is_interrupted() || ZEND_HAS_OOM())
        zend_atomic_bool_store_ex(&EG(vm_interrupt), true);
      ended = fiber_->enter();
      note_damage(home());
    }
    std::swap(deferred_bailout_, deferred_bailout());
    state_.leave(ended);
  }
  if (ended) {
    announce_end();
    fiber::give_back(std::move(fiber_));
    auto& thread = home();
    delete this;
    retire_if_leaking(thread);
  }
}

} // namespace troupe::php
