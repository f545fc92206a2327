#include "actors/requests/handshake.hpp"
#include "actors/requests/socket_doors.hpp"
#include "actors/workers/worker.hpp"
#include "php_bridge/api/sockets/sockets.hpp"
#include "php_bridge/engine/arguments.hpp"
#include "php_bridge/engine/object_with.hpp"
#include "php_bridge/engine/waiting.hpp"

namespace troupe::php {
namespace {

void refuse(exchange& caller, int status) {
  caller.respond({.status = status, .reason = {}, .headers = {}}, {});
}

class door_content final : fault_cleanup {
public:
  door_content() = default;
  door_content(const door_content&) = delete;
  door_content& operator=(const door_content&) = delete;
  ~door_content() { run(); }

  /// Null if it has been settled.
  std::shared_ptr<exchange> settle(zend_long id) {
    auto found = callers.extract(id);
    return found ? std::move(found.mapped()) : nullptr;
  }

  void run() override {
    for (const auto& [id, caller] : std::exchange(callers, {}))
      refuse(*caller, 500);
    if (door)
      door->close();
  }

  std::shared_ptr<socket_door> door;
  /// Those that `next` has given, until they are settled.
  std::map<zend_long, std::shared_ptr<exchange>> callers;
  zend_long last_id = 0;
};

door_content& door_in(const zval* object) {
  auto& own = object_with<door_content>::of(Z_OBJ_P(object));
  if (!own.door)
    raise(zend_ce_error, "The door was never opened");
  return own;
}

owned describe(zend_long id, const http_request& request) {
  auto headers = owned::array();
  for (const auto& [name, value] : request.headers) {
    auto pair = owned::array();
    pair.append(owned{name});
    pair.append(owned{value});
    headers.append(std::move(pair));
  }
  owned secure;
  ZVAL_BOOL(secure.get(), request.secure);
  auto all = owned::array();
  all.set("id", owned{id});
  all.set("method", owned{request.method});
  all.set("uri", owned{request.uri});
  all.set("headers", std::move(headers));
  all.set("address", owned{request.remote_address});
  all.set("port", owned{zend_long{request.remote_port}});
  all.set("secure", std::move(secure));
  return all;
}

void next(door_content& own, const std::vector<std::string>& origins, zval* return_value) {
  for (auto& waiter = this_coroutine(); !own.door->is_closed();) {
    answer<bool> pending;
    const auto caller = own.door->take(pending.ask());
    if (!caller) {
      pending.watch(waiter);
      if (waiter.wait([&] { return pending.ready(); }) == wait_end::interrupted)
        check_interruption();
    } else if (auto refused = refuse_handshake(caller->request, origins)) {
      caller->respond(std::move(*refused), {});
    } else {
      own.callers.emplace(++own.last_id, caller);
      return describe(own.last_id, caller->request).move_to(return_value);
    }
  }
}

bool has_failed() {
  return this_worker().retired_for() == retirement::error;
}

std::uint16_t code_for_stop() {
  if (has_failed())
    return close_code::internal_error;
  return this_worker().common().doors.is_reloading() ? close_code::restart : close_code::going_away;
}

} // namespace

void attach_door_class(zend_class_entry* type) {
  object_with<door_content>::attach_to(type);
}

ZEND_METHOD(Troupe_WebSocket_Internal_Door, __construct) {
  zend_string* path = nullptr;
  if (zend_parse_parameters(ZEND_NUM_ARGS(), "S!", &path) == SUCCESS)
    native([&] {
      auto& own = object_with<door_content>::of(Z_OBJ_P(ZEND_THIS));
      const auto& common = this_worker().common();
      if (own.door)
        raise(zend_ce_error, "The door has been opened before");
      if (!common.script.arguments.empty())
        raise(zend_ce_error, "A WebSocket class needs the listener of `troupe serve`");
      own.door = common.doors.open(std::string{view(path)});
      if (!own.door)
        raise(zend_ce_error, "Another WebSocket class has that path");
    });
  RETURN_NULL();
}

ZEND_METHOD(Troupe_WebSocket_Internal_Door, next) {
  HashTable* origins = nullptr;
  if (zend_parse_parameters(ZEND_NUM_ARGS(), "h!", &origins) == SUCCESS)
    native([&] { next(door_in(ZEND_THIS), origins_in(origins, 1), return_value); });
}

ZEND_METHOD(Troupe_WebSocket_Internal_Door, accept) {
  zend_long id = 0;
  zend_long max_bytes = 0;
  double ping_after = 0;
  HashTable* headers = nullptr;
  if (zend_parse_parameters(ZEND_NUM_ARGS(), "lldh", &id, &max_bytes, &ping_after, &headers) !=
      SUCCESS)
    return;
  native([&] {
    require(max_bytes > 0, 2, "must be above 0");
    require(ping_after > 0 && ping_after < 1e9, 3, "must be above 0");
    socket_options options{
        strings_in(headers, 4), static_cast<std::size_t>(max_bytes),
        std::chrono::ceil<std::chrono::milliseconds>(std::chrono::duration<double>{ping_after}),
        this_worker().common().config.websockets.compression};
    auto& own = door_in(ZEND_THIS);
    const auto caller = own.settle(id);
    if (!caller)
      return;
    if (own.door->is_closed())
      return caller->refuse(refusal::shutting_down);
    answer<std::shared_ptr<web_socket>> opened;
    caller->open_socket(std::move(options), opened.ask());
    this_coroutine().wait_uninterrupted(opened);
    if (!opened.get())
      return;
    auto made = new_socket(opened.get(), "");
    socket_in(made.get()).hold.emplace(opened.get());
    made.move_to(return_value);
  });
}

ZEND_METHOD(Troupe_WebSocket_Internal_Door, refuse) {
  zend_long id = 0;
  zend_long status = 0;
  if (zend_parse_parameters(ZEND_NUM_ARGS(), "ll", &id, &status) == SUCCESS)
    native([&] {
      require(status >= 400 && status <= 599, 2, "must be from 400 to 599");
      if (const auto caller = door_in(ZEND_THIS).settle(id))
        refuse(*caller, static_cast<int>(status));
    });
  RETURN_NULL();
}

ZEND_METHOD(Troupe_WebSocket_Internal_Door, close) {
  ZEND_PARSE_PARAMETERS_NONE();
  native([&] {
    door_in(ZEND_THIS).door->close();
    RETVAL_LONG(code_for_stop());
  });
}

ZEND_METHOD(Troupe_WebSocket_Internal_Door, hasFailed) {
  ZEND_PARSE_PARAMETERS_NONE();
  RETURN_BOOL(has_failed());
}

} // namespace troupe::php
