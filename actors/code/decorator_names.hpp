/// The attribute classes that a site has registered as decorators, in lower case. They hold on all
/// its threads, so a task is not left undecorated.
/// Thread: any.
#pragma once

#include <atomic>
#include <forward_list>
#include <mutex>
#include <string>
#include <string_view>

namespace troupe {

/// It is read at each call and only ever grows, so it is a list that readers take no lock for.
class decorator_names {
public:
  [[nodiscard]] bool is_empty() const noexcept { return newest_ == nullptr; }

  [[nodiscard]] bool has(std::string_view name) const noexcept {
    const entry* each = newest_;
    while (each && each->name != name)
      each = each->older;
    return each != nullptr;
  }

  void add(std::string name) {
    const std::scoped_lock lock{mutex_};
    if (!has(name))
      newest_ = &entries_.emplace_front(std::move(name), newest_.load());
  }

private:
  struct entry {
    std::string name;
    const entry* older;
  };

  std::mutex mutex_;
  std::forward_list<entry> entries_;
  std::atomic<const entry*> newest_ = nullptr;
};

} // namespace troupe
