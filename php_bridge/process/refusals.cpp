// What cannot be private to a request is refused, as a system call is: with a warning, and false.

#include "php_bridge/engine/zend.hpp"
#include "php_bridge/process/process.hpp"

#include <php_main.h>
#include <unistd.h>

#include <csignal>
#include <tuple>

namespace troupe::php {
namespace {

zif_handler engine_kill, engine_set_ldap_option;

ZEND_NAMED_FUNCTION(refuse) {
  std::ignore = execute_data;
  php_error_docref(nullptr, E_WARNING,
                   "Refused, since it would affect every request of this daemon");
  RETURN_FALSE;
}

/// `kill` takes a thread's id for its process, and a negative number for a group.
bool reaches_daemon(pid_t target) noexcept {
  return target == 0 || target == -1 || target == -getpgrp() || target == getppid() ||
         (target > 0 && tgkill(getpid(), target, 0) == 0);
}

ZEND_NAMED_FUNCTION(kill_only_others) {
  zend_long target = 0;
  zend_long signal = 0;
  if (zend_parse_parameters(ZEND_NUM_ARGS(), "ll", &target, &signal) != SUCCESS)
    return;
  const bool is_refused = signal != 0 && reaches_daemon(static_cast<pid_t>(target));
  (is_refused ? refuse : engine_kill)(INTERNAL_FUNCTION_PARAM_PASSTHRU);
}

/// With no connection, it sets the option for all.
ZEND_NAMED_FUNCTION(set_option_of_connection) {
  const bool is_refused =
      ZEND_NUM_ARGS() > 0 && Z_TYPE_P(ZEND_CALL_ARG(execute_data, 1)) == IS_NULL;
  (is_refused ? refuse : engine_set_ldap_option)(INTERNAL_FUNCTION_PARAM_PASSTHRU);
}

} // namespace

void install_refusals() {
  for (const auto* name :
       {"posix_setuid", "posix_seteuid", "posix_setgid", "posix_setegid", "posix_initgroups",
        "posix_setsid", "posix_setpgid", "posix_setrlimit", "proc_nice"})
    replace_function(name, refuse);
  engine_kill = replace_function("posix_kill", kill_only_others);
  engine_set_ldap_option = replace_function("ldap_set_option", set_option_of_connection);
}

void leave_out_pcntl() {
  static const auto register_extensions = php_register_internal_extensions_func;
  php_register_internal_extensions_func = [] {
    const int result = register_extensions();
    if (const auto* pcntl = find_in<zend_module_entry>(&module_registry, "pcntl")) {
      zend_unregister_functions(pcntl->functions, -1, nullptr);
      // Preloaded code finds a function by its place, and each thread's copy of the table has no
      // gaps.
      zend_hash_rehash(CG(function_table));
      zend_hash_str_del(&module_registry, ZEND_STRL("pcntl"));
    }
    return result;
  };
}

} // namespace troupe::php
