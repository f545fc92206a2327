/// Which coroutine is loading which class, and who waits for that.
/// Thread: one worker's.
#pragma once

#include "actors/workers/coroutine.hpp"

#include <string_view>

namespace troupe {

class class_loads {
public:
  /// `by` is loading the class, for a scope.
  class claim : public list_hook<claim> {
  public:
    claim(class_loads& all, std::string_view name, coroutine& by) noexcept;
    claim(const claim&) = delete;
    claim& operator=(const claim&) = delete;
    ~claim();

  private:
    friend class_loads;

    class_loads& all_;
    std::string_view name_;
    coroutine& by_;
  };

  /// Whether another coroutine is loading it, which does not itself wait, however indirectly, for a
  /// class that `asker` is loading.
  [[nodiscard]] bool is_worth_waiting_for(std::string_view name, const coroutine& asker) const;

  /// Until nobody is loading it.
  wait_end wait_for(std::string_view name, coroutine& waiting);

private:
  struct waiter : list_hook<waiter> {
    std::string_view name;
    coroutine* who;
  };

  [[nodiscard]] const coroutine* loader_of(std::string_view name) const;

  hooked_list<claim, claim> claims_;
  hooked_list<waiter, waiter> waiters_;
};

} // namespace troupe
