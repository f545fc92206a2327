// mbstring's encodings, and the state of its regular expressions.

#include "php_bridge/state/copy_on_write.hpp"

#include <array>
#include <cstring>
#include <stdexcept>

namespace troupe::php {
namespace {

using encoding = const void*;

/// As in ext/mbstring/mbstring.h, which does not compile as C++. The arrays stand for fields that
/// ini directives hold, or that are only caches.
struct mbstring_globals {
  std::array<void*, 2> internal_encoding;
  encoding current_internal_encoding;
  std::array<void*, 1> http_output_encoding;
  encoding current_http_output_encoding;
  encoding http_input_identify;
  std::array<void*, 3> http_input_identify_by_source;
  encoding http_input_identify_string;
  std::array<void*, 4> lists;
  encoding* current_detect_order_list;
  std::size_t current_detect_order_list_size;
  std::array<void*, 3> default_lists;
  std::array<int, 2> filter_illegal;
  int current_filter_illegal_mode;
  std::uint32_t current_filter_illegal_substchar;
  std::array<int, 2> language_and_switches;
  std::size_t illegalchars;
  bool outconv_enabled;
  unsigned outconv_state;
  std::array<void*, 1> http_output_conv_mimetypes;
  void* mb_regex_globals;
  std::array<void*, 3> stack_limit_and_last_used;
  bool internal_encoding_set;
  bool http_output_set;
  std::array<zend_long, 1> regex_retry_limit;
};

const zend_module_entry* mbstring = nullptr;

/// Whether `result` or `argument` is null says which way the value goes.
void call(std::string_view name, zval* result, zval* argument) {
  if (auto* function = find_in<zend_function>(CG(function_table), name))
    zend_call_known_function(function, nullptr, nullptr, result, argument ? 1 : 0, argument,
                             nullptr);
}

class encodings final : public state_copy {
public:
  encodings() {
    constexpr std::array regex_settings{"mb_regex_encoding", "mb_regex_set_options"};
    std::array<zval, regex_settings.size()> values{};
    for (std::size_t index = 0; index < values.size(); ++index)
      call(regex_settings[index], &values[index], nullptr);

    // Only the extension knows how to make the state of its regular expressions.
    mbstring->globals_ctor(&held_);
    swap();
    auto* const regex = live().mb_regex_globals;
    mbstring->request_startup_func(mbstring->type, mbstring->module_number);
    efree(static_cast<void*>(live().current_detect_order_list));
    for_each_field([](auto& own, const auto& threads) { own = threads; });
    live().mb_regex_globals = regex;
    const auto bytes = held_.current_detect_order_list_size * sizeof(void*);
    live().current_detect_order_list = static_cast<encoding*>(
        std::memcpy(emalloc(bytes), static_cast<void*>(held_.current_detect_order_list), bytes));

    for (std::size_t index = 0; index < values.size(); ++index) {
      call(regex_settings[index], nullptr, &values[index]);
      zval_ptr_dtor(&values[index]);
    }
    swap();
  }

  void swap() noexcept override {
    for_each_field([](auto& used, auto& held) { std::swap(used, held); });
  }

  void release() override {
    swap();
    mbstring->request_shutdown_func(mbstring->type, mbstring->module_number);
    swap();
    mbstring->globals_dtor(&held_);
  }

private:
  static mbstring_globals& live() noexcept {
    return *TSRMG_BULK_STATIC(*mbstring->globals_id_ptr, mbstring_globals*);
  }

  void for_each_field(auto visit) noexcept {
    using all = mbstring_globals;
    const auto each = [&](auto... field) { (visit(live().*field, held_.*field), ...); };
    each(&all::current_internal_encoding, &all::internal_encoding_set,
         &all::current_http_output_encoding, &all::http_output_set, &all::current_detect_order_list,
         &all::current_detect_order_list_size, &all::current_filter_illegal_mode,
         &all::current_filter_illegal_substchar, &all::illegalchars, &all::http_input_identify,
         &all::http_input_identify_string, &all::outconv_enabled, &all::outconv_state,
         &all::mb_regex_globals);
  }

  mbstring_globals held_{};
};

} // namespace

void install_encoding_copies() {
  mbstring = find_in<zend_module_entry>(&module_registry, "mbstring");
  if (!mbstring)
    return;
  if (mbstring->globals_size != sizeof(mbstring_globals))
    throw std::runtime_error{"this PHP was built without the mbstring extension that Troupe knows"};
  copy_before_setters<encodings>({"mb_internal_encoding", "mb_http_output", "mb_detect_order",
                                  "mb_substitute_character", "mb_parse_str", "mb_output_handler",
                                  "mb_regex_encoding", "mb_regex_set_options",
                                  "mb_ereg_search_init", "mb_ereg_search", "mb_ereg_search_pos",
                                  "mb_ereg_search_regs", "mb_ereg_search_setpos"});
  copy_before_directives("mbstring.", ensure_copy<encodings>);
}

} // namespace troupe::php
