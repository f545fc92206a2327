// The `curl` hook: transfers suspend, and fibers take turns with a handle.

#include "actors/workers/handle_claims.hpp"
#include "php_bridge/api/module.hpp"
#include "php_bridge/engine/boundary.hpp"
#include "php_bridge/engine/context.hpp"
#include "php_bridge/engine/waiting.hpp"
#include "php_bridge/hooks/categories.hpp"
#include "php_bridge/hooks/library_call.hpp"
#include "php_bridge/hooks/turn.hpp"

#include <curl/php_curl.h>

#include <array>
#include <unordered_set>

namespace troupe::php {
namespace {

thread_local handle_claims handles;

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
class handle_turn {
public:
  explicit handle_turn(const zend_object* handle) : handle_{handle} {
    const auto deadline = handles.is_taken(handle, this_strand()) ? end_of_patience() : never;
    if (handles.enter(handle, this_strand(), deadline) == wait_end::ready)
      return;
    check_interruption();
    raise(async_exception, std::string{get_active_function_name()} +
                               "(): another request or task is still using this cURL handle; "
                               "give each its own");
  }
  handle_turn(const handle_turn&) = delete;
  handle_turn& operator=(const handle_turn&) = delete;
  ~handle_turn() { handles.leave(handle_); }

private:
  const zend_object* handle_;
};

/// Frees the handles that a context leaves in multi handles, when it ends. It owns itself.
class added_handles final : public holding {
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
  explicit added_handles(const strand& owner) noexcept : owner_{&owner} {}

  const strand* owner_;

  static inline thread_local std::unordered_set<const strand*> watched_;
};

void in_turn(const curl_call& call) {
  const handle_turn turn{call.handle()};
  call.run();
}

void multi_add_handle(const curl_call& call) {
  const handle_turn easy{call.handle(2)};
  in_turn(call);
  if (call.succeeded()) {
    added_handles::watch(*context::current());
    handles.add(call.handle(2), call.handle(), this_strand());
  }
}

// Whoever reads a shared multi handle's results removes the handles of others too.
void multi_remove_handle(const curl_call& call) {
  const handle_turn multi{call.handle()};
  const handle_turn easy{call.handle(2)};
  call.run();
  if (call.succeeded())
    handles.remove(call.handle(2));
}

void multi_close(const curl_call& call) {
  in_turn(call);
  check_exception();
  handles.remove_all_of(call.handle());
}

/// Another fiber is inside the multi handle, or waits to add or remove a transfer.
bool is_contended(const zend_object* multi) noexcept {
  return handles.is_taken(multi, this_strand()) || handles.is_awaited(multi);
}

// The caller is told to come back, and gives way for a moment, since its loop may have no other
// wait.
void multi_exec(const curl_call& call) {
  if (!is_contended(call.handle()) || !Z_ISREF_P(call.argument(2)))
    return in_turn(call);
  if (handles.watch(call.handle(), this_strand(), deadline_after(1ms)) == wait_end::interrupted)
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
    return in_turn(call);
  double seconds = 1;
  if (Z_TYPE_P(call.argument(2)) != IS_NULL)
    guarded([&] { seconds = zval_get_double(call.argument(2)); });
  const auto deadline = deadline_after(std::chrono::duration<double>{seconds});
  if (handles.watch(call.handle(), this_strand(), deadline) == wait_end::interrupted)
    check_interruption();
  ZVAL_LONG(call.result, 0);
}

struct rule {
  std::string_view function;
  void (*apply)(const curl_call&);
};

/// Getters are not here, so they never wait.
constexpr auto rules = std::to_array<rule>({
    {"curl_close", in_turn},
    {"curl_copy_handle", in_turn},
    {"curl_exec", in_turn},
    {"curl_pause", in_turn},
    {"curl_reset", in_turn},
    {"curl_setopt", in_turn},
    {"curl_setopt_array", in_turn},
    {"curl_upkeep", in_turn},
    {"curl_multi_add_handle", multi_add_handle},
    {"curl_multi_close", multi_close},
    {"curl_multi_exec", multi_exec},
    {"curl_multi_remove_handle", multi_remove_handle},
    {"curl_multi_select", multi_select},
    {"curl_multi_setopt", in_turn},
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
