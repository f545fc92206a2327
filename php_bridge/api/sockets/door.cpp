#include "actors/requests/handshake.hpp"
#include "actors/requests/socket_doors.hpp"
#include "php_bridge/api/sockets/sockets.hpp"
#include "php_bridge/engine/arguments.hpp"
#include "php_bridge/engine/object_with.hpp"
#include "php_bridge/engine/waiting.hpp"

namespace troupe::php {
namespace {

class door_content final : fault_cleanup {
public:
  door_content() = default;
  door_content(const door_content&) = delete;
  door_content& operator=(const door_content&) = delete;
  ~door_content() { run(); }

  void answer_caller(response_head head) {
    if (caller)
      std::exchange(caller, nullptr)->respond(std::move(head), {});
  }

  void run() override {
    answer_caller({.status = 500, .reason = {}, .headers = {}});
    if (door)
      door->close();
  }

  std::shared_ptr<socket_door> door;
  /// The one that `next` has given, until it is settled.
  std::shared_ptr<exchange> caller;
};

door_content& door_in(const zval* object) {
  auto& own = object_with<door_content>::of(Z_OBJ_P(object));
  if (!own.door)
    raise(zend_ce_error, "The door was never opened");
  return own;
}

owned describe(const http_request& request) {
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
  all.set("method", owned{request.method});
  all.set("uri", owned{request.uri});
  all.set("headers", std::move(headers));
  all.set("address", owned{request.remote_address});
  all.set("port", owned{zend_long{request.remote_port}});
  all.set("secure", std::move(secure));
  return all;
}

void next(door_content& own, const std::vector<std::string>& origins, zval* return_value) {
  own.answer_caller({.status = 500, .reason = {}, .headers = {}});
  for (auto& waiter = this_coroutine(); !own.door->is_closed();) {
    answer<bool> pending;
    own.caller = own.door->take(pending.ask());
    if (!own.caller) {
      pending.watch(waiter);
      if (waiter.wait([&] { return pending.ready(); }) == wait_end::interrupted)
        check_interruption();
    } else if (auto refused = refuse_handshake(own.caller->request, origins)) {
      own.answer_caller(std::move(*refused));
    } else {
      return describe(own.caller->request).move_to(return_value);
    }
  }
}

} // namespace

void attach_door_class(zend_class_entry* type) {
  object_with<door_content>::attach_to(type);
}

ZEND_METHOD(Troupe_WebSocket_Internal_Door, __construct) {
  zend_string* path = nullptr;
  if (zend_parse_parameters(ZEND_NUM_ARGS(), "S!", &path) == SUCCESS)
    native([&] {
      require(!path || view(path).starts_with('/'), 1, "must start with a slash");
      auto opened = this_worker().common().doors.open(std::string{view(path)});
      require(opened != nullptr, 1, "is that of another WebSocket class");
      object_with<door_content>::of(Z_OBJ_P(ZEND_THIS)).door = std::move(opened);
    });
  RETURN_NULL();
}

ZEND_METHOD(Troupe_WebSocket_Internal_Door, next) {
  HashTable* origins = nullptr;
  if (zend_parse_parameters(ZEND_NUM_ARGS(), "h!", &origins) == SUCCESS)
    native([&] { next(door_in(ZEND_THIS), origins_in(origins, 1), return_value); });
}

ZEND_METHOD(Troupe_WebSocket_Internal_Door, accept) {
  zend_long max_bytes = 0;
  double ping_after = 0;
  HashTable* headers = nullptr;
  if (zend_parse_parameters(ZEND_NUM_ARGS(), "ldh", &max_bytes, &ping_after, &headers) != SUCCESS)
    return;
  native([&] {
    require(max_bytes > 0, 1, "must be above 0");
    require(ping_after > 0 && ping_after < 1e9, 2, "must be above 0");
    socket_options options{
        strings_in(headers, 3), static_cast<std::size_t>(max_bytes),
        std::chrono::ceil<std::chrono::milliseconds>(std::chrono::duration<double>{ping_after}),
        this_worker().common().config.websockets.compression};
    answer<std::shared_ptr<web_socket>> opened;
    if (const auto caller = std::exchange(door_in(ZEND_THIS).caller, nullptr))
      caller->open_socket(std::move(options), opened.ask());
    else
      return;
    this_coroutine().wait_uninterrupted(opened);
    if (!opened.get())
      return;
    auto made = new_socket(opened.get(), "");
    socket_in(made.get()).hold.emplace(opened.get());
    made.move_to(return_value);
  });
}

ZEND_METHOD(Troupe_WebSocket_Internal_Door, refuse) {
  zend_long status = 0;
  if (zend_parse_parameters(ZEND_NUM_ARGS(), "l", &status) == SUCCESS)
    native([&] {
      door_in(ZEND_THIS).answer_caller(
          {.status = static_cast<int>(status), .reason = {}, .headers = {}});
    });
  RETURN_NULL();
}

ZEND_METHOD(Troupe_WebSocket_Internal_Door, close) {
  ZEND_PARSE_PARAMETERS_NONE();
  native([&] { door_in(ZEND_THIS).door->close(); });
  RETURN_NULL();
}

} // namespace troupe::php
