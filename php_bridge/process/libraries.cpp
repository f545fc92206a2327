// libc keeps one identity for the system log, and one set of text domains. So each call that uses
// them has them to itself, and first sets them to its caller's.

#include "actors/process/language_variable.hpp"
#include "actors/process/process_state.hpp"
#include "php_bridge/engine/boundary.hpp"
#include "php_bridge/engine/context.hpp"
#include "php_bridge/engine/intercept.hpp"
#include "php_bridge/process/process.hpp"

#include <libintl.h>

#include <mutex>
#include <span>

namespace troupe::php {
namespace {

std::mutex in_use;

/// The domains that have a directory or a codeset in libc.
std::map<std::string, process_state::translations> bound;

/// The call is `original`, between `before` and `after`.
void exclusively(INTERNAL_FUNCTION_PARAMETERS, auto before, auto after) {
  if (!context::current())
    return call_original(INTERNAL_FUNCTION_PARAM_PASSTHRU);
  // No PHP code may run under the lock: neither `__toString()` nor an error handler.
  for (auto& argument : std::span{ZEND_CALL_ARG(execute_data, 1), ZEND_NUM_ARGS()})
    if (Z_TYPE(argument) == IS_OBJECT && !try_convert_to_string(&argument))
      return;
  const auto handled = std::exchange(EG(user_error_handler_error_reporting), 0);
  const auto shown = std::exchange(PG(display_errors), 0);
  native([&] {
    const std::scoped_lock lock{in_use};
    before();
    const bool returned = survives([&] { call_original(INTERNAL_FUNCTION_PARAM_PASSTHRU); });
    EG(user_error_handler_error_reporting) = handled;
    PG(display_errors) = shown;
    after();
    if (!returned)
      throw bailout{};
  });
}

ZEND_NAMED_FUNCTION(private_openlog) {
  zend_string* ident = nullptr;
  zend_long options = 0;
  zend_long facility = 0;
  if (zend_parse_parameters(ZEND_NUM_ARGS(), "Sll", &ident, &options, &facility) != SUCCESS)
    return;
  if (context::current())
    native([&] {
      own_process_state().syslog = {ZSTR_VAL(ident), static_cast<int>(options),
                                    static_cast<int>(facility)};
    });
  RETURN_TRUE;
}

ZEND_NAMED_FUNCTION(private_closelog) {
  ZEND_PARSE_PARAMETERS_NONE();
  if (current_process_state().syslog)
    native([] { own_process_state().syslog.reset(); });
  RETURN_TRUE;
}

ZEND_NAMED_FUNCTION(private_syslog) {
  const auto open = [] {
    // libc keeps the pointer.
    static std::string ident;
    const auto& own = current_process_state().syslog;
    php_closelog();
    ident = own ? own->ident : PG(syslog_ident);
    php_openlog(ident.c_str(), own ? own->options : 0, own ? own->facility : PG(syslog_facility));
  };
  exclusively(INTERNAL_FUNCTION_PARAM_PASSTHRU, open, php_closelog);
}

process_state::translations binding_of(const char* domain) {
  const char* codeset = bind_textdomain_codeset(domain, nullptr);
  return {bindtextdomain(domain, nullptr), codeset ? codeset : ""};
}

void use_own_text_domains() {
  static const std::string default_directory = binding_of("no such domain").directory;
  const auto& own = current_process_state();
  // Even an idle change would empty libc's cache.
  if (const auto domain = own.text_domain.value_or("messages"); domain != textdomain(nullptr))
    textdomain(domain.c_str());
  for (auto& [domain, now] : bound) {
    const auto found = own.text_domains.find(domain);
    const auto wanted = found != own.text_domains.end()
                            ? found->second
                            : process_state::translations{default_directory, ""};
    if (wanted == now)
      continue;
    bindtextdomain(domain.c_str(), wanted.directory.c_str());
    // Empty is the locale's own.
    bind_textdomain_codeset(domain.c_str(), wanted.codeset.c_str());
    now = wanted;
  }
}

ZEND_NAMED_FUNCTION(private_translation) {
  const auto prepare = [] {
    use_own_text_domains();
    use_own_language();
  };
  exclusively(INTERNAL_FUNCTION_PARAM_PASSTHRU, prepare, use_original_language);
}

ZEND_NAMED_FUNCTION(private_textdomain) {
  exclusively(INTERNAL_FUNCTION_PARAM_PASSTHRU, use_own_text_domains,
              [] { own_process_state().text_domain = textdomain(nullptr); });
}

ZEND_NAMED_FUNCTION(private_binding) {
  exclusively(INTERNAL_FUNCTION_PARAM_PASSTHRU, use_own_text_domains, [&] {
    if (Z_TYPE_P(return_value) != IS_STRING)
      return;
    const char* domain = Z_STRVAL_P(ZEND_CALL_ARG(execute_data, 1));
    own_process_state().text_domains[domain] = bound[domain] = binding_of(domain);
  });
}

} // namespace

void install_private_libraries() {
  replace_function("openlog", private_openlog);
  replace_function("closelog", private_closelog);
  intercept({"syslog"}, private_syslog);
  if (find_in<zend_module_entry>(&module_registry, "gettext"))
    reserve_language_variable();
  intercept({"_", "gettext", "dgettext", "dcgettext", "ngettext", "dngettext", "dcngettext"},
            private_translation);
  intercept({"textdomain"}, private_textdomain);
  intercept({"bindtextdomain", "bind_textdomain_codeset"}, private_binding);
}

} // namespace troupe::php
