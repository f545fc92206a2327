// Every socket stream gets operations that wrap PHP's. They say when a wait may suspend, and keep
// other fibers off a stream that one is suspended in.

#include "actors/core/descriptor_set.hpp"
#include "php_bridge/engine/boundary.hpp"
#include "php_bridge/hooks/categories.hpp"
#include "php_bridge/hooks/connection_lock.hpp"
#include "php_bridge/hooks/hooks.hpp"
#include "php_bridge/hooks/socket_waits.hpp"

#include <map>

namespace troupe::php {
namespace {

struct wrapped_operations : php_stream_ops {
  const php_stream_ops* inner;
};

std::map<std::string, php_stream_transport_factory, std::less<>> php_factories;
zif_handler php_fclose, php_stream_socket_pair;

const php_stream_ops& inner(const php_stream* stream) noexcept {
  return *static_cast<const wrapped_operations*>(stream->ops)->inner;
}

auto perform(hook category, const socket_call& call, auto operation) {
  if (!is_hooked(category))
    return operation();
  decltype(operation()) result = -1;
  native([&] {
    const suspending_scope scope{call};
    guarded([&] { result = operation(); });
  });
  return result;
}

ssize_t time_out(php_stream* stream) noexcept {
  socket_of(stream).timeout_event = true;
  return -1;
}

ssize_t read_socket(php_stream* stream, char* buffer, std::size_t size) {
  if (parked_streams().is_in_use(stream))
    return time_out(stream);
  return perform(hook::streams, {stream}, [&] { return inner(stream).read(stream, buffer, size); });
}

ssize_t write_socket(php_stream* stream, const char* bytes, std::size_t size) {
  // The reply to this would go to the reader that is parked.
  if (parked_streams().is_in_use(stream)) {
    auto& running = *context::current();
    const auto end = parked_streams().wait_to_use(stream, running, lock_deadline());
    if (end == wait_end::interrupted)
      running.wake();
    if (end != wait_end::ready)
      return time_out(stream);
  }
  // With no timeout, PHP would block in send() and never come to poll().
  constexpr time_t endless = INT_MAX;
  auto& timeout = socket_of(stream).timeout.tv_sec;
  if (timeout == -1)
    timeout = endless;
  const auto written =
      perform(hook::net, {stream}, [&] { return inner(stream).write(stream, bytes, size); });
  if (timeout == endless)
    timeout = -1;
  return written;
}

int control_transport(php_stream* stream, int value, php_stream_xport_param* request) {
  const auto& php = inner(stream);
  const auto operation = [&] {
    return php.set_option(stream, PHP_STREAM_OPTION_XPORT_API, value, request);
  };
  if (request->op == php_stream_xport_param::STREAM_XPORT_OP_ACCEPT)
    return perform(hook::net, {.stream = stream, .is_exchange = false}, operation);
  if (request->op != php_stream_xport_param::STREAM_XPORT_OP_CONNECT &&
      request->op != php_stream_xport_param::STREAM_XPORT_OP_CONNECT_ASYNC &&
      request->op != php_stream_xport_param::STREAM_XPORT_OP_BIND)
    return operation();

  // Here PHP tells the kinds of socket apart by the address of their operations.
  const auto* ours = std::exchange(stream->ops, &php);
  // Another fiber could find a persistent stream half made, and free it as dead.
  const int result = stream->is_persistent ? operation() : perform(hook::net, {stream}, operation);
  stream->ops = ours;
  return result;
}

int control_socket(php_stream* stream, int option, int value, void* parameter) {
  const auto operation = [&] { return inner(stream).set_option(stream, option, value, parameter); };
  switch (option) {
  case PHP_STREAM_OPTION_XPORT_API:
    return control_transport(stream, value, static_cast<php_stream_xport_param*>(parameter));
  case PHP_STREAM_OPTION_CRYPTO_API:
    return parked_streams().is_in_use(stream) ? PHP_STREAM_OPTION_RETURN_ERR
                                              : perform(hook::net, {stream}, operation);
  case PHP_STREAM_OPTION_CHECK_LIVENESS:
    return parked_streams().is_in_use(stream) ? PHP_STREAM_OPTION_RETURN_OK
                                              : perform(hook::streams, {stream}, operation);
  default:
    return operation();
  }
}

/// Gives those who are suspended in the stream its end, and waits for them to come out.
bool clear_out(php_stream* stream, instant deadline) {
  if (parked_streams().is_unused(stream))
    return true;
  shutdown(socket_of(stream).socket, SHUT_RDWR);
  return parked_streams().wait_until_unused(stream, *context::current(), deadline) ==
         wait_end::ready;
}

int close_socket(php_stream* stream, int closes_handle) {
  if (auto* running = context::current()) {
    // The stream is freed when this returns, so an interruption has to wait.
    auto put_off = interruption::none;
    while (!clear_out(stream, never))
      put_off = std::max(put_off, running->take_interruption());
    if (put_off != interruption::none)
      running->interrupt(put_off);
    descriptor_set::current().evict(socket_of(stream).socket);
  }
  return inner(stream).close(stream, closes_handle);
}

php_stream* wrap(php_stream* stream) {
  thread_local std::map<const php_stream_ops*, wrapped_operations> tables;
  if (!stream || !context::current())
    return stream;
  auto& table = tables.try_emplace(stream->ops, *stream->ops, stream->ops).first->second;
  table.read = read_socket;
  table.write = write_socket;
  table.set_option = control_socket;
  table.close = close_socket;
  stream->ops = &table;
  return stream;
}

php_stream* make_socket(const char* scheme, std::size_t scheme_size, const char* address,
                        std::size_t address_size, const char* persistent_id, int options, int flags,
                        timeval* timeout, php_stream_context* settings STREAMS_DC) {
  const auto factory = php_factories.find(std::string_view{scheme, scheme_size})->second;
  return wrap(factory(scheme, scheme_size, address, address_size, persistent_id, options, flags,
                      timeout, settings STREAMS_REL_CC));
}

ZEND_NAMED_FUNCTION(hooked_stream_socket_pair) {
  php_stream_socket_pair(INTERNAL_FUNCTION_PARAM_PASSTHRU);
  if (Z_TYPE_P(return_value) == IS_ARRAY)
    for (const zend_ulong end : {0, 1})
      wrap(static_cast<php_stream*>(Z_RES_VAL_P(zend_hash_index_find(Z_ARR_P(return_value), end))));
}

// A caller that cannot suspend, such as the garbage collector, would wait for ever in
// `close_socket`. Here it can give up: the socket is shut down, and is freed with its last user.
ZEND_NAMED_FUNCTION(hooked_fclose) {
  const auto* given = ZEND_CALL_ARG(execute_data, 1);
  if (ZEND_NUM_ARGS() == 1 && Z_TYPE_P(given) == IS_RESOURCE &&
      !clear_out(static_cast<php_stream*>(Z_RES_VAL_P(given)), deadline_after(1s)))
    RETURN_TRUE;
  php_fclose(INTERNAL_FUNCTION_PARAM_PASSTHRU);
}

} // namespace

void hook_sockets() {
  zend_string* scheme = nullptr;
  zval* factory = nullptr;
  ZEND_HASH_MAP_FOREACH_STR_KEY_VAL(php_stream_xport_get_hash(), scheme, factory) {
    // An extension's own transport need not be a socket.
    const auto name = view(scheme);
    if (name == "tcp" || name == "udp" || name == "unix" || name == "udg" ||
        name.starts_with("ssl") || name.starts_with("tls"))
      php_factories.emplace(name, reinterpret_cast<php_stream_transport_factory>(std::exchange(
                                      Z_PTR_P(factory), reinterpret_cast<void*>(make_socket))));
  }
  ZEND_HASH_FOREACH_END();
  php_stream_socket_pair = replace_function("stream_socket_pair", hooked_stream_socket_pair);
  php_fclose = replace_function("fclose", hooked_fclose);
}

} // namespace troupe::php
