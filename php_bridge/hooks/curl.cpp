// The `curl` hook: transfers suspend, and one fiber at a time uses a handle.

#include "actors/locks/handle_locks.hpp"
#include "php_bridge/engine/boundary.hpp"
#include "php_bridge/engine/context.hpp"
#include "php_bridge/engine/waiting.hpp"
#include "php_bridge/hooks/categories.hpp"
#include "php_bridge/hooks/connection_lock.hpp"
#include "php_bridge/hooks/library_call.hpp"

#include <curl/php_curl.h>

#include <array>
#include <unordered_set>

namespace troupe::php {
namespace {

thread_local handle_locks handles;

/// A call of one of ext/curl's functions, whose first argument is a handle.
struct curl_call {
  zif_handler original;
  zend_execute_data* frame;
  zval* result;

  [[nodiscard]] zval* argument(std::uint32_t number) const noexcept {
    return number <= ZEND_CALL_NUM_ARGS(frame) ? ZEND_CALL_ARG(frame, number)
                                               : &EG(uninitialized_zval);
  }

  /// Null if that argument is no object, which the function itself then complains about.
  [[nodiscard]] const zend_object* handle(std::uint32_t number = 1) const noexcept {
    return Z_TYPE_P(argument(number)) == IS_OBJECT ? Z_OBJ_P(argument(number)) : nullptr;
  }

  [[nodiscard]] bool succeeded() const noexcept {
    return Z_TYPE_P(result) == IS_LONG && Z_LVAL_P(result) == 0;
  }

  void run() const {
    const library_call inside{hook::curl};
    guarded([this] { original(frame, result); });
    if (inside.was_cut_short())
      check_interruption();
  }
};

/// The running context's use of a handle, for a scope.
class handle_lock {
public:
  explicit handle_lock(const zend_object* handle) : handle_{handle} {
    const auto deadline = handles.is_taken(handle, this_coroutine()) ? lock_deadline() : never;
    if (handles.enter(handle, this_coroutine(), deadline) == wait_end::ready)
      return;
    check_interruption();
    raise(async_exception, std::string{get_active_function_name()} +
                               "(): another request or task is still using this cURL handle; "
                               "give each its own");
  }
  handle_lock(const handle_lock&) = delete;
  handle_lock& operator=(const handle_lock&) = delete;
  ~handle_lock() { handles.leave(handle_); }

private:
  const zend_object* handle_;
};

/// Frees the handles that a context leaves in multi handles, when it ends. It owns itself.
class added_handles final : public held_resource {
public:
  static void watch(context& owner) {
    if (watched_.insert(&owner).second)
      owner.hold(*new added_handles{owner});
  }

  void abandon(bool /*after_fatal_error*/) noexcept override {
    handles.remove_all_of(owner_);
    watched_.erase(owner_);
    delete this;
  }

private:
  explicit added_handles(const coroutine& owner) noexcept : owner_{&owner} {}

  const coroutine* owner_;

  static inline thread_local std::unordered_set<const coroutine*> watched_;
};

void with_lock(const curl_call& call) {
  const handle_lock lock{call.handle()};
  call.run();
}

void multi_add_handle(const curl_call& call) {
  const handle_lock easy{call.handle(2)};
  with_lock(call);
  if (call.succeeded()) {
    added_handles::watch(*context::current());
    handles.add(call.handle(2), call.handle(), this_coroutine());
  }
}

// Whoever reads a shared multi handle's results removes the handles of others too.
void multi_remove_handle(const curl_call& call) {
  const handle_lock multi{call.handle()};
  const handle_lock easy{call.handle(2)};
  call.run();
  if (call.succeeded())
    handles.remove(call.handle(2));
}

void multi_close(const curl_call& call) {
  with_lock(call);
  check_exception();
  handles.remove_all_of(call.handle());
}

/// Another fiber is inside the multi handle, or waits to add or remove a transfer.
bool is_contended(const zend_object* multi) noexcept {
  return handles.is_taken(multi, this_coroutine()) || handles.is_awaited(multi);
}

// The caller is told to come back, and gives way for a moment, since its loop may have no other
// wait.
void multi_exec(const curl_call& call) {
  if (!is_contended(call.handle()) || !Z_ISREF_P(call.argument(2)))
    return with_lock(call);
  if (handles.watch(call.handle(), this_coroutine(), deadline_after(1ms)) == wait_end::interrupted)
    check_interruption();
  guarded([running = call.argument(2)] {
    const auto count = std::max<zend_long>(1, zval_get_long(running));
    ZEND_TRY_ASSIGN_REF_LONG(running, count);
  });
  ZVAL_LONG(call.result, 0);
}

// One fiber watches the sockets for all.
void multi_select(const curl_call& call) {
  if (!is_contended(call.handle()))
    return with_lock(call);
  double seconds = 1;
  if (Z_TYPE_P(call.argument(2)) != IS_NULL)
    guarded([&] { seconds = zval_get_double(call.argument(2)); });
  const auto deadline = deadline_after(std::chrono::duration<double>{seconds});
  if (handles.watch(call.handle(), this_coroutine(), deadline) == wait_end::interrupted)
    check_interruption();
  ZVAL_LONG(call.result, 0);
}

struct rule {
  std::string_view function;
  void (*apply)(const curl_call&);
};

/// Getters are not here, so they never wait.
constexpr auto rules = std::to_array<rule>({
    {"curl_close", with_lock},
    {"curl_copy_handle", with_lock},
    {"curl_exec", with_lock},
    {"curl_pause", with_lock},
    {"curl_reset", with_lock},
    {"curl_setopt", with_lock},
    {"curl_setopt_array", with_lock},
    {"curl_upkeep", with_lock},
    {"curl_multi_add_handle", multi_add_handle},
    {"curl_multi_close", multi_close},
    {"curl_multi_exec", multi_exec},
    {"curl_multi_remove_handle", multi_remove_handle},
    {"curl_multi_select", multi_select},
    {"curl_multi_setopt", with_lock},
});
std::array<zif_handler, rules.size()> originals{};

template <std::size_t Index>
void hooked(INTERNAL_FUNCTION_PARAMETERS) {
  const curl_call call{originals[Index], execute_data, return_value};
  if (!context::current() || !call.handle())
    return call.original(execute_data, return_value);
  // Even with the hook off, a request may share a handle with its executor tasks.
  native([&] { rules[Index].apply(call); });
}

zend_object_free_obj_t free_multi = nullptr;

} // namespace

void hook_curl() {
  []<std::size_t... Index>(std::index_sequence<Index...>) {
    originals = {replace_function(rules[Index].function, hooked<Index>)...};
  }
  (std::make_index_sequence<rules.size()>{});

  auto* multi = const_cast<zend_object_handlers*>(curl_multi_ce->default_object_handlers);
  free_multi = std::exchange(multi->free_obj, [](zend_object* freed) {
    if (context::current())
      handles.remove_all_of(freed);
    free_multi(freed);
  });
}

} // namespace troupe::php
