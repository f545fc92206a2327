#include "actors/process/thread_locale.hpp"

#include "actors/process/libc.hpp"
#include "actors/process/process_state.hpp"

#include <langinfo.h>

#include <array>
#include <cstdlib>
#include <mutex>
#include <tuple>
#include <utility>

namespace troupe {
namespace {

/// In the order of their numbers.
constexpr auto categories = std::to_array<const char*>(
    {"LC_CTYPE", "LC_NUMERIC", "LC_TIME", "LC_COLLATE", "LC_MONETARY", "LC_MESSAGES", "LC_ALL",
     "LC_PAPER", "LC_NAME", "LC_ADDRESS", "LC_TELEPHONE", "LC_MEASUREMENT", "LC_IDENTIFICATION"});
static_assert(LC_ALL == 6 && categories.size() == LC_IDENTIFICATION + 1);

/// Null while the thread has the process's.
thread_local owned_locale thread_locale;

/// As libc spells a locale: one name if all the categories agree, and otherwise a list.
std::string describe(int category, auto name_of) {
  if (category != LC_ALL)
    return name_of(category);
  const std::string first = name_of(LC_CTYPE);
  std::string list;
  bool agree = true;
  for (int each = 0; std::cmp_less(each, categories.size()); ++each) {
    if (each == LC_ALL)
      continue;
    list.append(list.empty() ? "" : ";").append(categories[each]).append("=").append(name_of(each));
    agree = agree && name_of(each) == first;
  }
  return agree ? first : list;
}

const char* name_in_use(int category) noexcept {
  return nl_langinfo(_NL_LOCALE_NAME(category));
}

/// libc would read the process's environment, not the caller's.
const char* name_in_environment(int category) noexcept {
  for (const char* variable : {"LC_ALL", categories[category], "LANG"})
    if (const char* name = getenv(variable); name && *name != '\0')
      return name;
  return "C";
}

bool change_thread_locale(int category, const char* name) {
  const auto wanted = *name != '\0' ? std::string{name} : describe(category, name_in_environment);
  // For all of "C", libc gives its own object, and would not free a base.
  auto base = category == LC_ALL ? nullptr : copy_of_thread_locale();
  owned_locale made{
      newlocale(category == LC_ALL ? LC_ALL_MASK : 1 << category, wanted.c_str(), base.get())};
  if (!made)
    return false;
  std::ignore = base.release();
  swap_thread_locale(made);
  return true;
}

} // namespace

void locale_deleter::operator()(locale_t made) const noexcept {
  if (uselocale(nullptr) == made)
    uselocale(LC_GLOBAL_LOCALE);
  freelocale(made);
}

void swap_thread_locale(owned_locale& other) noexcept {
  thread_locale.swap(other);
  uselocale(thread_locale ? thread_locale.get() : LC_GLOBAL_LOCALE);
}

owned_locale copy_of_thread_locale() noexcept {
  return owned_locale{duplocale(uselocale(nullptr))};
}

} // namespace troupe

using namespace troupe;

// NOLINTNEXTLINE(readability-inconsistent-declaration-parameter-name)
extern "C" char* setlocale(int category, const char* name) noexcept {
  if (!has_process_state())
    return from_libc<decltype(setlocale)>("setlocale")(category, name);
  if (category < 0 || std::cmp_greater_equal(category, categories.size()) ||
      (name && !change_thread_locale(category, name)))
    return nullptr;
  thread_local std::string answer;
  return (answer = describe(category, name_in_use)).data();
}

/// libc fills one structure for all threads.
extern "C" lconv* localeconv() noexcept {
  static auto* const fill = from_libc<decltype(localeconv)>("localeconv");
  static std::mutex filling;
  thread_local lconv own;
  const std::scoped_lock lock{filling};
  own = *fill();
  return &own;
}
