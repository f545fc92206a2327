// What extensions remember from one call to the next, and each request starts without: their last
// errors, and the seeds of their generators.

#include "php_bridge/state/copy_on_write.hpp"

#include <algorithm>
#include <vector>

namespace troupe::php {
namespace {

/// The part of an extension's globals that is clean when it is zero. It has no ini directive in it.
struct blank_range {
  std::string_view extension;
  std::size_t skipped_at_start = 0;
  std::size_t skipped_at_end = 0;
  const zend_module_entry* module = nullptr;
};

blank_range mersenne{"random"};
blank_range gmp{"gmp"};
blank_range posix{"posix"};
blank_range sockets{"sockets"};
blank_range openssl{"openssl"};
/// Its `g_error`, in ext/intl/php_intl.h.
blank_range intl{"intl", 4 * sizeof(void*), 2 * sizeof(zend_long)};

template <const blank_range& Range>
class blank_copy final : public state_copy {
public:
  void swap() noexcept override {
    auto* live = TSRMG_BULK_STATIC(*Range.module->globals_id_ptr, std::byte*);
    std::swap_ranges(held_.begin(), held_.end(), live + Range.skipped_at_start);
  }

  void release() override {
    const auto& module = *Range.module;
    if (module.request_shutdown_func) {
      swap();
      module.request_shutdown_func(module.type, module.module_number);
      swap();
    }
    if (module.globals_dtor && held_.size() == module.globals_size)
      module.globals_dtor(held_.data());
  }

private:
  std::vector<std::byte> held_{Range.module->globals_size - Range.skipped_at_start -
                               Range.skipped_at_end};
};

template <const blank_range& Range>
void copy_before_any_call() {
  if (Range.module)
    intercept(*Range.module, call_with_copy<blank_copy<Range>>);
}

} // namespace

void install_error_copies() {
  for (auto* range : {&mersenne, &gmp, &posix, &sockets, &openssl, &intl})
    range->module = find_in<zend_module_entry>(&module_registry, range->extension);
  copy_before<blank_copy<mersenne>>({"mt_srand", "srand"});
  copy_before<blank_copy<gmp>>({"gmp_random_seed"});
  copy_before_any_call<posix>();
  copy_before_any_call<sockets>();
  copy_before_any_call<openssl>();
  copy_before_any_call<intl>();
}

} // namespace troupe::php
