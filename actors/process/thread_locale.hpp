/// On a thread that has a `process_state`, `setlocale` changes only that thread's locale.
/// Thread: a PHP thread.
#pragma once

#include <clocale>
#include <memory>
#include <type_traits>

namespace troupe {

struct locale_deleter {
  void operator()(locale_t made) const noexcept;
};

using owned_locale = std::unique_ptr<std::remove_pointer_t<locale_t>, locale_deleter>;

[[nodiscard]] owned_locale copy_of_thread_locale() noexcept;

/// Null stands for the process's.
void swap_thread_locale(owned_locale& other) noexcept;

} // namespace troupe
