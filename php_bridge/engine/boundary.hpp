/// Where PHP's way of unwinding meets C++'s. A fatal error is a `longjmp`, which would skip
/// destructors, and a C++ exception must never reach the engine's C frames. So `guarded` turns the
/// jump into a C++ exception, and `native` turns it back once our objects are gone.
/// Thread: a PHP thread.
#pragma once

#include "php_bridge/engine/zend.hpp"

#include <string>
#include <tuple>
#include <utility>

namespace troupe::php {

/// The engine bailed out. It is no `std::exception`, so that only `native` catches it.
struct bailout {};

/// A PHP exception is pending, and our code should get out of its way.
struct exception_pending {};

/// Calls the engine, and returns false if it bailed out.
/// `call` must not throw, nor hold an object with a destructor while it is in the engine.
template <class Call>
[[nodiscard, gnu::noinline]] bool survives(Call call) noexcept {
  auto* const frame = EG(current_execute_data);
  volatile bool returned = false;
  zend_try {
    call();
    returned = true;
  }
  zend_end_try();
  if (!returned)
    EG(current_execute_data) = frame;
  return returned;
}

/// Like `survives`, but throws `bailout`.
void guarded(auto call) {
  if (!survives(call))
    throw bailout{};
}

/// Throws a PHP exception, and leaves the native function.
[[noreturn]] void raise(zend_class_entry* type, std::string_view message, zend_long code = 0);

/// Leaves the native function if PHP code has thrown.
inline void check_exception() {
  if (EG(exception))
    throw exception_pending{};
}

/// Set when a destructor, which cannot throw, saw the engine bail out. Each fiber has its own.
inline bool& deferred_bailout() noexcept {
  thread_local bool is_set = false;
  return is_set;
}

/// Runs C++ that calls the engine, and lets nothing out of it. False if the engine bailed out.
/// Never suspend inside a C++ `catch` block: the runtime keeps exceptions by thread, not by fiber.
template <class Body>
[[nodiscard]] bool contained(Body body) noexcept {
  bool returned = true;
  try {
    body();
  } catch (const exception_pending&) { // NOLINT(bugprone-empty-catch): PHP has it
  } catch (const bailout&) {
    returned = false;
  } catch (const std::exception& fault) {
    returned = survives([&] { zend_throw_error(nullptr, "Troupe: %s", fault.what()); });
  }
  return !std::exchange(deferred_bailout(), false) && returned;
}

/// The body of a function that PHP calls.
void native(auto body) noexcept {
  if (!contained(body))
    zend_bailout();
}

/// Owns one reference to a PHP value.
/// Lifetime: ends before the engine request whose heap it points into.
class owned {
public:
  owned() noexcept { ZVAL_UNDEF(&raw_); }
  explicit owned(const zval& source) noexcept { ZVAL_COPY(&raw_, &source); }
  explicit owned(zend_long number) noexcept { ZVAL_LONG(&raw_, number); }
  explicit owned(std::string_view text);
  owned(owned&& other) noexcept : raw_{other.release()} {}
  owned& operator=(owned&& other) noexcept {
    std::swap(raw_, other.raw_);
    return *this;
  }
  ~owned() {
    if (Z_REFCOUNTED(raw_))
      drop();
  }

  /// An empty array, for the next three to fill.
  [[nodiscard]] static owned array();
  void append(owned element);
  void set(zend_long key, owned element);
  void set(std::string_view key, owned element);

  /// Also where an engine call may write its result, while this is empty.
  [[nodiscard]] zval* get() noexcept { return &raw_; }
  [[nodiscard]] const zval* get() const noexcept { return &raw_; }

  /// Hands the reference to the caller.
  [[nodiscard]] zval release() noexcept {
    const zval given = raw_;
    ZVAL_UNDEF(&raw_);
    return given;
  }

  void move_to(zval* target) noexcept {
    const zval given = release();
    ZVAL_COPY_VALUE(target, &given);
  }

private:
  void drop() noexcept;

  zval raw_{};
};

} // namespace troupe::php
