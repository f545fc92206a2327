#include "php_bridge/hooks/transactions.hpp"

#include "php_bridge/engine/boundary.hpp"
#include "php_bridge/hooks/connection_lock.hpp"

#include <unordered_map>

namespace troupe::php {
namespace {

/// It stays while none is open, if its context has turned autocommit off.
struct transaction final : held_resource {
  void abandon(bool /*after_fatal_error*/) noexcept override { forget_transaction(on.handle); }

  connection on;
  const context* user = nullptr;
  unsigned executor_tasks = 0;
  bool is_open = false;
  bool stopped_autocommit = false;
};

thread_local std::unordered_map<const void*, transaction> transactions;

/// Any of the running context's that is open and wanted, or null.
const transaction* find_own(auto is_wanted) noexcept {
  // NOLINTNEXTLINE(bugprone-nondeterministic-pointer-iteration-order): any of them will do.
  for (const auto& [handle, each] : transactions)
    if (each.user == context::current() && each.is_open && is_wanted(each))
      return &each;
  return nullptr;
}

const transaction* find_awaited() noexcept {
  return find_own([](const transaction& each) { return is_awaited(each.on.key); });
}

/// Whatever is ending the context must not cut the rollback short, and the application must not
/// hear of a connection that was lost already.
class undisturbed {
public:
  undisturbed() noexcept = default;
  undisturbed(const undisturbed&) = delete;
  undisturbed& operator=(const undisturbed&) = delete;
  ~undisturbed() {
    EG(error_reporting) = reporting_;
    EG(user_error_handler_error_reporting) = handled_;
    if (thrown_) {
      std::ignore = survives(zend_clear_exception);
      EG(exception) = thrown_;
    }
    if (put_off_ != interruption::none)
      context::current()->interrupt(put_off_);
  }

private:
  interruption put_off_ = context::current()->take_interruption();
  zend_object* thrown_ = std::exchange(EG(exception), nullptr);
  int reporting_ = std::exchange(EG(error_reporting), 0);
  int handled_ = std::exchange(EG(user_error_handler_error_reporting), 0);
};

void roll_back(const transaction& left) {
  const auto on = left.on;
  const bool stopped_autocommit = left.stopped_autocommit;
  forget_transaction(on.handle);
  connection_lock lock{on.key, zend_ce_exception};
  const undisturbed meanwhile;
  guarded([&] {
    if (on.kind->is_in_transaction(on.handle))
      on.kind->roll_back(on.handle);
    // That is how it began the transaction, and the next user's writes would never be committed.
    if (stopped_autocommit)
      on.kind->resume_autocommit(on.handle);
  });
  forget_transaction(on.handle);
  lock.keep(false);
}

} // namespace

void follow_transaction(const connection& used, connection_lock& lock, bool had_autocommit) {
  const bool is_open = used.kind->is_in_transaction(used.handle);
  const bool stops_autocommit = had_autocommit && !has_autocommit(used);
  lock.keep(is_open);
  if (used.kind->has_unread_result && used.kind->has_unread_result(used.handle))
    lock.reserve();
  if (!is_open && !stops_autocommit && !transactions.contains(used.handle))
    return;

  auto& running = *context::current();
  auto& noted = transactions[used.handle];
  if (std::exchange(noted.user, &running) != &running) {
    noted.unlink();
    running.hold(noted);
    noted.is_open = noted.stopped_autocommit = false;
  }
  noted.on = used;
  if (!std::exchange(noted.is_open, is_open))
    noted.executor_tasks = running.executor_tasks;
  noted.stopped_autocommit =
      stops_autocommit || (noted.stopped_autocommit && !has_autocommit(used));
  if (!is_open && !noted.stopped_autocommit)
    forget_transaction(used.handle);
}

void forget_transaction(const void* handle) noexcept {
  transactions.erase(handle);
}

void end_transaction(const void* handle) {
  const auto found = transactions.find(handle);
  if (found != transactions.end() && found->second.user == context::current() &&
      found->second.is_open)
    roll_back(found->second);
}

void end_transactions(unsigned executor_tasks) {
  const auto is_deep = [&](const transaction& each) {
    return each.executor_tasks >= executor_tasks;
  };
  while (const auto* left = find_own(is_deep))
    roll_back(*left);
}

void end_awaited_transactions() {
  while (const auto* left = find_awaited())
    roll_back(*left);
}

bool has_transactions() noexcept {
  return find_own([](const transaction& /*each*/) { return true; }) != nullptr;
}

bool has_awaited_transactions() noexcept {
  return find_awaited() != nullptr;
}

bool does_another_hold_locks() noexcept {
  return std::ranges::any_of(transactions, [](const auto& entry) {
    const auto& each = entry.second;
    return each.is_open && each.on.kind->takes_locks && each.user != context::current();
  });
}

} // namespace troupe::php
