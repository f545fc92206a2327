/// Keeps PHP code from changing the process that all requests share. Each function that would is
/// either made private to its caller, or refused.
/// Thread: the main one, once the engine has started.
#pragma once

namespace troupe::php {

/// `putenv()`, `getenv()` and `$_ENV`.
void install_private_environment();

/// `proc_open()`, and all that is built on `popen()`.
void install_clean_children();

/// `setlocale()`.
void install_private_locale();

/// `openlog()` and gettext.
void install_private_libraries();

/// `umask()`.
void install_private_umask();

/// Imagick's relative paths.
void install_imagick_directory();

inline void install_private_process() {
  install_private_environment();
  install_clean_children();
  install_private_locale();
  install_private_libraries();
  install_private_umask();
  install_imagick_directory();
}

/// Signals to the daemon, and changes to its identity, limits and priority.
void install_refusals();

/// `pcntl_signal()`, for a script.
void install_signal_delivery();

/// Debian's FPM has no pcntl, and libraries test for it. Call it before the engine starts.
void leave_out_pcntl();

} // namespace troupe::php
