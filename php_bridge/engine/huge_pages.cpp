#include "php_bridge/engine/huge_pages.hpp"

#include "php_bridge/engine/zend.hpp"

#include <dlfcn.h>
#include <sys/mman.h>

#include <string>
#include <system_error>

namespace troupe::php {
namespace {

// PHP does not install zend_shared_alloc.h. These two are how its records start.

struct segment {
  std::size_t size;
  /// The JIT's code lies past it.
  std::size_t end;
  std::size_t used;
  char* start;
};

struct shared_memory {
  segment** segments;
  int count;
};

} // namespace

void give_opcache_huge_pages() {
  const auto* const* all = static_cast<shared_memory**>(dlsym(RTLD_DEFAULT, "smm_shared_globals"));
  const std::string_view model = all ? INI_STR("opcache.preferred_memory_model") : "";
  if (!all || !*all || (*all)->count != 1 || !model.empty() || INI_BOOL("opcache.protect_memory"))
    return;
  const auto [size, end, used, start] = *(*all)->segments[0];
  const std::string contents{start, used};
  if (mmap(start, end, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED, -1, 0) !=
      start)
    throw std::system_error{errno, std::generic_category(), "cannot map OPcache's memory"};
  madvise(start, end, MADV_HUGEPAGE);
  // Most of it is room for strings, which takes no memory until it is written.
  constexpr std::size_t page = 4096;
  for (std::size_t at = 0; at < used; at += page)
    if (const auto part = std::string_view{contents}.substr(at, page);
        part.find_first_not_of('\0') != std::string_view::npos)
      part.copy(start + at, page);
}

} // namespace troupe::php
