// A fiber that calls `setlocale()` takes the result along when it is suspended.

#include "actors/process/thread_locale.hpp"
#include "php_bridge/process/process.hpp"
#include "php_bridge/state/copy_on_write.hpp"

#include <standard/basic_functions.h>

namespace troupe::php {
namespace {

class private_locale final : public state_copy {
public:
  private_locale()
      : locale_{copy_of_thread_locale()}, ctype_name_{BG(ctype_string)
                                                          ? zend_string_copy(BG(ctype_string))
                                                          : nullptr} {}

  void swap() noexcept override {
    swap_thread_locale(locale_);
    std::swap(ctype_name_, BG(ctype_string));
    zend_update_current_locale();
  }

  void release() override {
    if (ctype_name_)
      zend_string_release(ctype_name_);
  }

private:
  owned_locale locale_;
  zend_string* ctype_name_;
};

} // namespace

void install_private_locale() {
  copy_before<private_locale>({"setlocale"});
}

} // namespace troupe::php
