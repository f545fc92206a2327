#include "php_bridge/state/engine_state.hpp"

#include "php_bridge/engine/extensions.hpp"
#include "php_bridge/engine/opcache.hpp"

#include <standard/basic_functions.h>

extern "C" {
#include <standard/file.h>
#include <standard/php_filestat.h>
}

#include <cstring>
#include <span>
#include <utility>

namespace troupe::php {
namespace {

template <std::size_t Size>
using bytes = std::span<std::byte, Size>;

constexpr auto swap_field = []<std::size_t Size>(bytes<Size> live, std::byte* held) {
  std::array<std::byte, Size> outgoing; // NOLINT(*-member-init)
  std::memcpy(outgoing.data(), live.data(), Size);
  std::memcpy(live.data(), held, Size);
  std::memcpy(held, outgoing.data(), Size);
};

constexpr auto set_field_aside = []<std::size_t Size>(bytes<Size> live, std::byte* held) {
  static constexpr std::array<std::byte, Size> clean{};
  std::memcpy(held, live.data(), Size);
  std::memcpy(live.data(), clean.data(), Size);
};

constexpr auto put_field_back = []<std::size_t Size>(bytes<Size> live, const std::byte* held) {
  std::memcpy(live.data(), held, Size);
};

template <std::size_t Capacity, class... Fields>
void trade_fields(auto how, std::array<std::byte, Capacity>& record, Fields&... fields) noexcept {
  static_assert((sizeof(Fields) + ...) <= Capacity); // NOLINT(bugprone-sizeof-expression)
  auto* next = record.data();
  const auto trade_one = [&]<class Field>(Field& field) {
    const auto live = std::as_writable_bytes(std::span<Field, 1>{&field, 1});
    how(live, next);
    next += live.size();
  };
  (trade_one(fields), ...);
}

void release_string(zend_string*& text) {
  if (text)
    zend_string_release(std::exchange(text, nullptr));
}

} // namespace

engine_state::~engine_state() {
  if (directory_.cwd)
    efree(directory_.cwd);
}

[[gnu::flatten]] void engine_state::trade(auto how) noexcept {
  auto& sapi = *TSRMG_FAST_BULK_STATIC(sapi_globals_offset, sapi_globals_struct*);
  auto& core = *TSRMG_FAST_BULK_STATIC(core_globals_offset, php_core_globals*);
  auto& executor = *TSRMG_FAST_BULK_STATIC(executor_globals_offset, zend_executor_globals*);
  auto& basic = *TSRMG_BULK_STATIC(basic_globals_id, php_basic_globals*);
  auto& output = *TSRMG_BULK_STATIC(output_globals_id, zend_output_globals*);
  auto& files = *TSRMG_BULK_STATIC(file_globals_id, php_file_globals*);

  // What another has cached may be older than what this one has seen since.
  if (basic.CurrentStatFile || basic.CurrentLStatFile)
    php_clear_stat_cache(false, nullptr, 0);

  trade_fields(
      how, fields_,
      // The request and its response.
      sapi.server_context, sapi.request_info, sapi.sapi_headers, sapi.read_post_bytes,
      sapi.post_read, sapi.headers_sent, sapi.rfc1867_uploaded_files, sapi.global_request_time,
      sapi.callback_func, sapi.fci_cache, sapi.request_parse_body_context, output,
      core.connection_status, core.header_is_being_sent, core.during_request_startup,
      basic.user_shutdown_function_names,
      // Errors.
      core.last_error_type, core.last_error_lineno, core.last_error_message, core.last_error_file,
      core.in_error_log, executor.error_handling, executor.exception_class, executor.exception,
      executor.prev_exception, executor.opline_before_exception, executor.delayed_oom,
      executor.exit_status,
      // Calls that are under way.
      executor.in_autoload, executor.fake_scope, executor.filename_override, core.in_user_include,
      basic.user_compare_fci, basic.user_compare_fci_cache, basic.serialize_lock, basic.serialize,
      basic.unserialize, basic.strtok_string, basic.strtok_last, basic.strtok_len,
      basic.last_http_headers, files.user_stream_current_filename, files.wrapper_errors,
      // It follows the environment.
      core.php_sys_temp_dir);

  std::swap(lineno_override_, executor.lineno_override);
  swap_inherited();
}

void engine_state::enter() noexcept {
  std::exchange(has_begun_, true) ? trade(swap_field) : trade(set_field_aside);
}

void engine_state::leave(bool has_ended) noexcept {
  has_ended ? trade(put_field_back) : trade(swap_field);
}

void engine_state::swap_inherited() noexcept {
  std::swap(timezone_, date_state().timezone);
  std::swap(directory_, directory_state());
}

void engine_state::announce_directory() const {
  const auto* live = directory_state().cwd;
  if (live && directory_.cwd && std::strcmp(live, directory_.cwd) != 0)
    tell_opcache_of_directory();
}

void engine_state::inherit() const {
  date_state().timezone = timezone_ ? estrdup(timezone_) : nullptr;
  directory_state() = {estrndup(directory_.cwd, directory_.cwd_length), directory_.cwd_length};
}

void engine_state::inherit_again() const {
  if (date_state().timezone)
    efree(date_state().timezone);
  efree(directory_state().cwd);
  inherit();
  tell_opcache_of_directory();
  inherit_error_level();
}

void engine_state::inherit_error_level() {
  // A thread's directives last as long as it does.
  thread_local const auto* directive =
      find_in<zend_ini_entry>(EG(ini_directives), "error_reporting");
  const auto* level = directive->value;
  EG(error_reporting) = level ? static_cast<int>(ZEND_ATOL(ZSTR_VAL(level))) : E_ALL;
}

void engine_state::release() {
  release_string(PG(last_error_message));
  release_string(PG(last_error_file));
  release_string(BG(strtok_string));
  zval_ptr_dtor(&BG(last_http_headers));
  if (auto* errors = std::exchange(FG(wrapper_errors), nullptr)) {
    zend_hash_destroy(errors);
    efree(errors);
  }
  if (PG(php_sys_temp_dir))
    efree(PG(php_sys_temp_dir));
  if (EG(in_autoload))
    zend_hash_release(EG(in_autoload));
  if (date_state().timezone)
    efree(date_state().timezone);
}

} // namespace troupe::php
