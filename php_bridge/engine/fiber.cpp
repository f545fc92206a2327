#include "php_bridge/engine/fiber.hpp"

#include "actors/core/prefetch.hpp"
#include "actors/executors/fiber_budget.hpp"
#include "php_bridge/engine/boundary.hpp"

#include <array>
#include <atomic>
#include <vector>

namespace troupe::php {
namespace {

/// As much as a thread has, so that code recurses as deeply as under FPM. Untouched pages are free.
constexpr std::size_t stack_bytes = std::size_t{8} << 20U;
constexpr std::size_t vm_page_bytes = std::size_t{64} << 10U;
/// About what a waiting task has in use: its C frames, and the first of PHP's just above them.
constexpr std::size_t waiting_stack_bytes = 3500;
constexpr std::size_t most_spares = 1024;

thread_local std::vector<std::unique_ptr<fiber>> spares;
/// In the order that they left.
thread_local hooked_list<fiber, fiber> suspended;
thread_local const fiber* running = nullptr;

/// On all threads.
std::atomic<std::size_t> stacks = 0;

/// Its address marks our contexts, and the Fiber objects that stand for them.
char our_kind;

zif_handler engine_suspend = nullptr;

/// With no frame below it, an uncaught exception or `exit` would bail out.
zend_function bottom_function = {ZEND_INTERNAL_FUNCTION};

ZEND_NAMED_FUNCTION(guarded_suspend) {
  if (!EG(active_fiber) || EG(active_fiber)->context.kind != &our_kind)
    return engine_suspend(INTERNAL_FUNCTION_PARAM_PASSTHRU);
  zend_throw_error(find_in<zend_class_entry>(CG(class_table), "fibererror"),
                   "Cannot suspend the fiber of a request or task; start a Fiber of your own");
}

} // namespace

void fiber::install() {
  // A warning raised from that frame reads its name.
  bottom_function.common.function_name = ZSTR_EMPTY_ALLOC();
  auto* suspend = find_in<zend_function>(&zend_ce_fiber->function_table, "suspend");
  engine_suspend = std::exchange(suspend->internal_function.handler, guarded_suspend);
}

std::unique_ptr<fiber> fiber::take() {
  if (!spares.empty()) {
    auto spare = std::move(spares.back());
    spares.pop_back();
    return spare;
  }
  if (stacks >= fiber_budget::most_stacks())
    return nullptr;
  std::unique_ptr<fiber> made{new fiber};
  ++stacks;
  const auto size = std::max(stack_bytes, static_cast<std::size_t>(EG(fiber_stack_size)));
  // The engine reports a failure by throwing, which needs a frame.
  zend_execute_data frame{};
  auto* const caller = std::exchange(EG(current_execute_data), &frame);
  const auto result = zend_fiber_init_context(&made->context_, &our_kind, work, size);
  zend_clear_exception();
  EG(current_execute_data) = caller;
  return result == SUCCESS ? std::move(made) : nullptr;
}

void fiber::give_back(std::unique_ptr<fiber> finished) {
  // A spare one is of no use to the other threads.
  if (spares.size() < most_spares && (spares.empty() || stacks < fiber_budget::most_stacks() / 4))
    spares.push_back(std::move(finished));
}

void fiber::destroy_spares() {
  spares.clear();
}

zend_object* fiber::running_identity() noexcept {
  return running && running->identity_ ? &running->identity_->std : nullptr;
}

fiber::~fiber() {
  --stacks;
  if (identity_ && !job_)
    OBJ_RELEASE(&identity_->std);
  if (context_.stack)
    zend_fiber_destroy_context(&context_);
}

// Fibers tend to wake in the order that they began to wait, as on a channel, a lock or a sleep.
// When there are many, the processor's cache has by then forgotten them. So while one runs, the
// next is fetched, and so is the record of the one after, which says where its memory is.
void fiber::prefetch_successors() const noexcept {
  auto next = std::next(suspended.iterator_to(*this));
  if (next == suspended.end())
    return;
  prefetch(next->context_.handle, waiting_stack_bytes);
  prefetch(next->state_.data(), next->state_.size());
  if (++next != suspended.end())
    prefetch(&*next, sizeof(fiber));
}

bool fiber::enter() {
  if (is_linked()) {
    prefetch_successors();
    unlink();
  }
  error_reporting_ = EG(error_reporting);
  const auto* const outer = std::exchange(running, this);
  switch_sides();
  running = outer;
  if (job_)
    suspended.push_back(*this);
  return !job_;
}

void fiber::leave() {
  if (is_innermost())
    identity_->execute_data = EG(current_execute_data);
  switch_sides();
}

void fiber::switch_sides() {
  zend_fiber_transfer transfer{.context = other_side_, .value = {}, .flags = 0};
  ZVAL_PTR(&transfer.value, this);
  zend_fiber_switch_context(&transfer);
  other_side_ = transfer.context;
}

// It never returns: between jobs nothing here needs unwinding, so the stack is simply unmapped.
void fiber::work(zend_fiber_transfer* first) {
  auto& self = *static_cast<fiber*>(Z_PTR(first->value));
  self.other_side_ = first->context;

  // On this stack, the first page of PHP's own takes only what is touched, and none of
  // `memory_limit`.
  alignas(zval) std::array<std::byte, vm_page_bytes> page; // NOLINT(*-member-init)
  for (;;) {
    self.run_job(reinterpret_cast<zend_vm_stack>(page.data()), page.size());
    self.switch_sides();
  }
}

void fiber::run_job(zend_vm_stack page, std::size_t bytes) {
  page->top = ZEND_VM_STACK_ELEMENTS(page);
  page->end = reinterpret_cast<zval*>(reinterpret_cast<std::byte*>(page) + bytes);
  page->prev = nullptr;
  zend_execute_data bottom{};
  bottom.func = &bottom_function;

  EG(vm_stack) = page;
  EG(vm_stack_top) = page->top;
  EG(vm_stack_end) = page->end;
  EG(vm_stack_page_size) = bytes;
  EG(current_execute_data) = &bottom;
  EG(jit_trace_num) = 0;
  EG(bailout) = nullptr;
  EG(error_reporting) = error_reporting_;
  EG(stack_base) = zend_fiber_stack_base(context_.stack);
  EG(stack_limit) = zend_fiber_stack_limit(context_.stack);

  // Libraries key their per-request state on `Fiber::getCurrent()`, so each job has its own.
  if (!identity_)
    identity_ = reinterpret_cast<zend_fiber*>(zend_ce_fiber->create_object(zend_ce_fiber));
  identity_->context.kind = &our_kind;
  identity_->context.status = ZEND_FIBER_STATUS_RUNNING;
  ZVAL_NULL(&identity_->fci.function_name);
  identity_->stack_bottom = identity_->execute_data = &bottom;
  EG(active_fiber) = identity_;

  job_();

  EG(active_fiber) = nullptr;
  identity_->context.status = ZEND_FIBER_STATUS_DEAD;
  ZVAL_NULL(&identity_->result);
  // If nothing refers to it, nothing can tell it from a new one.
  if (GC_REFCOUNT(&identity_->std) > 1 || (GC_FLAGS(&identity_->std) & IS_OBJ_WEAKLY_REFERENCED))
    release_identity();
  job_ = nullptr;
}

void fiber::release_identity() {
  // A WeakMap may hold objects by it, whose destructors must not come back here by waiting.
  zend_fiber_switch_block();
  std::ignore = survives([this] {
    zend_object* const released = &std::exchange(identity_, nullptr)->std;
    OBJ_RELEASE(released);
    zend_clear_exception();
  });
  zend_fiber_switch_unblock();
}

} // namespace troupe::php
