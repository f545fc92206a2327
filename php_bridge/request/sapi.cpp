#include "php_bridge/request/sapi.hpp"

#include "actors/core/log_fields.hpp"
#include "actors/tasks/task_pool.hpp"
#include "actors/workers/worker.hpp"
#include "php_bridge/engine/boundary.hpp"
#include "php_bridge/engine/context.hpp"
#include "php_bridge/ini/installation.hpp"
#include "php_bridge/request/log_output.hpp"
#include "php_bridge/request/request.hpp"
#include "php_bridge/request/server_variables.hpp"

#include <php_main.h>
#include <spdlog/spdlog.h>
#include <syslog.h>

#include <cstdio>

namespace troupe::php {
namespace {

request* request_of_sapi() noexcept {
  return static_cast<request*>(SG(server_context));
}

int activate() noexcept {
  if (auto* http = request_of_sapi())
    http->activate();
  return SUCCESS;
}

int deactivate() noexcept {
  if (auto* http = request_of_sapi())
    http->deactivate();
  return SUCCESS;
}

char* get_variable(const char* name, std::size_t size) noexcept {
  auto* http = request_of_sapi();
  const auto* found = http ? zend_hash_str_find(&http->variables(), name, size) : nullptr;
  return found ? Z_STRVAL_P(found) : nullptr;
}

/// For what is printed outside an HTTP request.
void print(const worker& home, std::string_view output) {
  log_output::print(output);
  if (home.kind() == role::async)
    home.common().tasks.count_discarded_output(output.size());
  if (home.kind() == role::script &&
      (std::fwrite(output.data(), 1, output.size(), stdout) < output.size() ||
       std::fflush(stdout) != 0))
    // Nobody reads any more, as after `troupe run ... | head`.
    php_handle_aborted_connection();
}

std::size_t write_output(const char* bytes, std::size_t size) noexcept {
  if (auto* http = request_of_sapi())
    native([&] { http->output().write({bytes, size}); });
  else if (auto* running = context::current())
    print(running->home(), {bytes, size});
  return size;
}

void flush(void* /*server_context*/) noexcept {
  if (auto* http = request_of_sapi())
    native([&] { http->output().flush(); });
}

int send_headers(sapi_headers_struct* /*headers*/) noexcept {
  if (auto* http = request_of_sapi())
    http->output().commit_head();
  return SAPI_HEADER_SENT_SUCCESSFULLY;
}

std::size_t read_body(char* into, std::size_t size) noexcept {
  auto* http = request_of_sapi();
  return http ? http->read_body({into, size}) : 0;
}

char* read_cookies() noexcept {
  return request_of_sapi()->cookies();
}

zend_result request_time(double* seconds) noexcept {
  const auto* http = request_of_sapi();
  if (!http)
    return FAILURE;
  const auto micros = std::chrono::floor<std::chrono::microseconds>(http->input().received_at);
  *seconds = std::chrono::duration<double>{micros.time_since_epoch()}.count();
  return SUCCESS;
}

/// The engine keeps an error as its last just before it logs it. Any other message comes from the
/// call to `error_log()` that is running.
std::pair<std::string_view, std::int64_t> origin_of(std::string_view message) {
  if (const auto* file = PG(last_error_file);
      file &&
      message.ends_with(fmt::format(" in {} on line {}", ZSTR_VAL(file), PG(last_error_lineno))))
    return {ZSTR_VAL(file), PG(last_error_lineno)};
  if (const auto* file = zend_get_executed_filename_ex())
    return {ZSTR_VAL(file), zend_get_executed_lineno()};
  return {};
}

void log_message(const char* message, int severity) noexcept {
  // `error_log()` gives a notice, or no severity at all.
  const auto level = severity < 0              ? spdlog::level::info
                     : severity <= LOG_ERR     ? spdlog::level::err
                     : severity == LOG_WARNING ? spdlog::level::warn
                                               : spdlog::level::info;
  const auto id = context::current() ? context::current()->logged_request_id() : "";
  const auto [file, line] = origin_of(message);
  const auto fields = log_fields::at(id, file, line);
  if (!id.empty())
    spdlog::log(level, "request {}: {}", id, message);
  else
    spdlog::log(level, "{}", message);
}

} // namespace

sapi_module_struct describe_sapi(purpose use) {
  sapi_module_struct sapi{};
  // OPcache starts only under a name that it knows. Applications also branch on it, and these
  // are the two that Troupe stands in for.
  sapi.name = const_cast<char*>(use == purpose::serve ? "fpm-fcgi" : "cli");
  sapi.pretty_name = const_cast<char*>("Troupe");
  // For `PHP_BINARY`.
  static auto php_command = command().native();
  sapi.executable_location = php_command.data();
  sapi.activate = activate;
  sapi.deactivate = deactivate;
  sapi.getenv = get_variable;
  sapi.ub_write = write_output;
  sapi.flush = flush;
  sapi.sapi_error = zend_error;
  sapi.send_headers = send_headers;
  sapi.read_post = read_body;
  sapi.read_cookies = read_cookies;
  sapi.register_server_variables = register_server_variables;
  sapi.log_message = log_message;
  sapi.get_request_time = request_time;
  sapi.php_ini_ignore_cwd = 1;
  sapi.phpinfo_as_text = use == purpose::run_script;
  return sapi;
}

} // namespace troupe::php
