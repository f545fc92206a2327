#include "php_bridge/api/http/http.hpp"
#include "php_bridge/api/http/http_request_fields.hpp"
#include "php_bridge/api/http/uploaded_file.hpp"
#include "php_bridge/engine/arguments.hpp"
#include "php_bridge/engine/context.hpp"
#include "php_bridge/engine/extensions.hpp"
#include "php_bridge/engine/objects.hpp"
#include "php_bridge/engine/startup.hpp"
#include "php_bridge/engine/waiting.hpp"

#include <http_request_arginfo.h>

extern "C" {
#include <spl/spl_exceptions.h>
}

using namespace troupe;
using namespace troupe::php;

namespace {

zend_class_entry* no_active_request = nullptr;
zend_class_entry* async_context = nullptr;
zend_class_entry* worker_idle = nullptr;
zend_class_entry* request_class = nullptr;
zend_class_entry* attributes_class = nullptr;
zend_class_entry* session_class = nullptr;

request& running_request() {
  if (auto* http = current_request())
    return *http;
  auto* const running = context::current();
  if (running && (running->is_task() || running->home().kind() == role::async))
    raise(async_context, "A task has no HTTP request; pass it the values that it needs");
  if (running && running->home().kind() == role::request)
    raise(worker_idle, "There is no HTTP request outside the worker's handler");
  raise(no_active_request, "There is no HTTP request");
}

owned new_view(zend_class_entry* type) {
  const zend_long serial = running_request().serial();
  auto made = new_object(type);
  set_property(made, type, "serial", owned{serial});
  return made;
}

/// A worker's globals can carry an object into another user's request.
request& request_of(const zval* self) {
  auto& running = running_request();
  if (const auto serial = property(self, "serial"); Z_LVAL_P(serial.get()) != running.serial())
    raise(no_active_request, "This object belongs to another request");
  return running;
}

owned to_php(owned ready) {
  return ready;
}

owned to_php(std::string_view text) {
  return owned{text};
}

owned to_php(std::same_as<bool> auto truth) {
  owned made;
  ZVAL_BOOL(made.get(), truth);
  return made;
}

owned null() {
  return owned{EG(uninitialized_zval)};
}

/// The body of a method without arguments, whose result `read` takes from the request.
void return_part(INTERNAL_FUNCTION_PARAMETERS, auto read) {
  ZEND_PARSE_PARAMETERS_NONE();
  native([&] { to_php(read(request_of(ZEND_THIS).input())).move_to(return_value); });
}

/// Gives the array that a family of methods looks into.
using source = owned (*)(const zval* self);

owned query(const zval* self) {
  return query_of(request_of(self).input());
}

owned headers(const zval* self) {
  return headers_of(request_of(self).input());
}

owned cookies(const zval* self) {
  return cookies_of(request_of(self).input());
}

owned payload(const zval* self) {
  auto& running = request_of(self);
  if (const auto kept = property(self, "payload"); Z_TYPE_P(kept.get()) == IS_NULL)
    set_property(owned{*self}, request_class, "payload", payload_of(running));
  return property(self, "payload");
}

owned attributes(const zval* self) {
  return property(self, "values");
}

owned session(const zval* self) {
  request_of(self);
  const zval* held = &session_state().http_session_vars;
  ZVAL_DEREF(held);
  return Z_TYPE_P(held) == IS_ARRAY ? owned{*held} : owned::array();
}

std::string key_for(source from, const zend_string* given) {
  std::string key{view(given)};
  if (from == headers)
    zend_str_tolower(key.data(), key.size());
  return key;
}

void return_found(zval* self, source from, const zend_string* key, const zval* fallback,
                  zval* return_value) {
  native([&] {
    const auto all = from(self);
    const auto* found = key ? element(all, key_for(from, key)) : all.get();
    if (!found || (!key && Z_TYPE_P(found) == IS_NULL))
      found = fallback;
    if (found)
      RETVAL_COPY(found);
  });
}

/// `signature` is for `zend_parse_parameters`: a key, and then a default.
void return_element(INTERNAL_FUNCTION_PARAMETERS, source from, const char* signature) {
  zend_string* key = nullptr;
  zval* fallback = nullptr;
  if (zend_parse_parameters(ZEND_NUM_ARGS(), signature, &key, &fallback) == SUCCESS)
    return_found(ZEND_THIS, from, key, fallback, return_value);
}

void return_text(INTERNAL_FUNCTION_PARAMETERS, source from) {
  zend_string* key = nullptr;
  zend_string* text = nullptr;
  if (zend_parse_parameters(ZEND_NUM_ARGS(), "S|S!", &key, &text) == SUCCESS)
    return_found(ZEND_THIS, from, key, text ? ZEND_CALL_ARG(execute_data, 2) : nullptr,
                 return_value);
}

void return_has(INTERNAL_FUNCTION_PARAMETERS, source from) {
  zend_string* key = nullptr;
  if (zend_parse_parameters(ZEND_NUM_ARGS(), "S", &key) == SUCCESS)
    native([&] { RETVAL_BOOL(element(from(ZEND_THIS), key_for(from, key))); });
}

void return_all(INTERNAL_FUNCTION_PARAMETERS, source from) {
  ZEND_PARSE_PARAMETERS_NONE();
  return_found(ZEND_THIS, from, nullptr, nullptr, return_value);
}

/// A null `content` removes the key.
void change_attribute(const zval* self, zend_string* key, const zval* content) {
  auto values = attributes(self);
  set_property(owned{*self}, attributes_class, "values", owned::array());
  guarded([&] { SEPARATE_ARRAY(values.get()); });
  // Its destructor may use the attributes, so it runs once they are back.
  const auto* before = element(values, view(key));
  const auto replaced = before ? owned{*before} : owned{};
  if (content)
    values.set(view(key), owned{*content});
  else
    zend_symtable_del(Z_ARR_P(values.get()), key);
  set_property(owned{*self}, attributes_class, "values", std::move(values));
}

std::string_view scheme_of(const http_request& http) {
  return http.secure ? "https" : "http";
}

std::string full_uri(const http_request& http) {
  if (http.host.empty())
    return http.uri;
  const bool is_default = http.port == (http.secure ? 443 : 80);
  return std::string{scheme_of(http)} + "://" + http.host +
         (is_default ? "" : ':' + std::to_string(http.port)) + http.uri;
}

} // namespace

#define TROUPE_PART(type, method, expression)                                                      \
  ZEND_METHOD(OxPHP_Http_##type, method) {                                                         \
    return_part(INTERNAL_FUNCTION_PARAM_PASSTHRU,                                                  \
                []([[maybe_unused]] const http_request& http) { return expression; });             \
  }

#define TROUPE_LOOKUP(type, method, body, ...)                                                     \
  ZEND_METHOD(OxPHP_Http_##type, method) {                                                         \
    body(INTERNAL_FUNCTION_PARAM_PASSTHRU, __VA_ARGS__);                                           \
  }

ZEND_FUNCTION(oxphp_http_request) {
  ZEND_PARSE_PARAMETERS_NONE();
  native([&] { new_view(request_class).move_to(return_value); });
}

ZEND_METHOD(OxPHP_Http_Request, __construct) {
  ZEND_PARSE_PARAMETERS_NONE();
}

TROUPE_PART(Request, method, http.method)
TROUPE_PART(Request, path, http.path())
TROUPE_PART(Request, fullUri, full_uri(http))
TROUPE_PART(Request, scheme, scheme_of(http))
TROUPE_PART(Request, isSecure, http.secure)
TROUPE_PART(Request, host, http.host)
TROUPE_PART(Request, port, owned{zend_long{http.port}})
TROUPE_PART(Request, ip, http.remote_address)
TROUPE_PART(Request, queryString, http.query.empty() ? null() : owned{http.query})
TROUPE_PART(Request, httpProtocol, owned{http.protocol()})
TROUPE_PART(Request, httpProtocolVersion, owned{http.protocol().substr(5)})
TROUPE_PART(Request, body, body_of(http))
TROUPE_PART(Request, contentType,
            SG(request_info).content_type ? owned{SG(request_info).content_type} : null())
TROUPE_PART(Request, session,
            session_state().session_status == php_session_active ? new_view(session_class) : null())

TROUPE_LOOKUP(Request, query, return_element, query, "|S!z")
TROUPE_LOOKUP(Request, payload, return_element, payload, "|S!z")
TROUPE_LOOKUP(Request, header, return_text, headers)
TROUPE_LOOKUP(Request, hasHeader, return_has, headers)
TROUPE_LOOKUP(Request, headers, return_all, headers)
TROUPE_LOOKUP(Request, cookie, return_text, cookies)
TROUPE_LOOKUP(Request, cookies, return_all, cookies)

ZEND_METHOD(OxPHP_Http_Request, isMethod) {
  zend_string* method = nullptr;
  if (zend_parse_parameters(ZEND_NUM_ARGS(), "S", &method) == SUCCESS)
    native([&] {
      const auto& own = request_of(ZEND_THIS).input().method;
      RETVAL_BOOL(
          zend_binary_strcasecmp(own.data(), own.size(), ZSTR_VAL(method), ZSTR_LEN(method)) == 0);
    });
}

ZEND_METHOD(OxPHP_Http_Request, startTime) {
  bool as_float = false;
  if (zend_parse_parameters(ZEND_NUM_ARGS(), "|b", &as_float) == SUCCESS)
    native([&] {
      request_of(ZEND_THIS);
      if (as_float)
        RETURN_DOUBLE(sapi_get_request_time());
      RETURN_LONG(static_cast<zend_long>(sapi_get_request_time()));
    });
}

ZEND_METHOD(OxPHP_Http_Request, file) {
  zend_string* field = nullptr;
  if (zend_parse_parameters(ZEND_NUM_ARGS(), "S", &field) == SUCCESS)
    native([&] {
      const auto list = uploaded_files(request_of(ZEND_THIS), field);
      if (const auto* first = element(list, "0"))
        RETVAL_COPY(first);
    });
}

ZEND_METHOD(OxPHP_Http_Request, files) {
  zend_string* field = nullptr;
  if (zend_parse_parameters(ZEND_NUM_ARGS(), "|S!", &field) == SUCCESS)
    native([&] { uploaded_files(request_of(ZEND_THIS), field).move_to(return_value); });
}

ZEND_METHOD(OxPHP_Http_Request, attributes) {
  ZEND_PARSE_PARAMETERS_NONE();
  native([&] {
    request_of(ZEND_THIS);
    if (const auto kept = property(ZEND_THIS, "attributes"); Z_TYPE_P(kept.get()) == IS_NULL)
      set_property(owned{*ZEND_THIS}, request_class, "attributes", new_object(attributes_class));
    property(ZEND_THIS, "attributes").move_to(return_value);
  });
}

TROUPE_LOOKUP(Attributes, get, return_element, attributes, "S|z")
TROUPE_LOOKUP(Attributes, has, return_has, attributes)
TROUPE_LOOKUP(Attributes, all, return_all, attributes)

ZEND_METHOD(OxPHP_Http_Attributes, set) {
  zend_string* key = nullptr;
  zval* content = nullptr;
  if (zend_parse_parameters(ZEND_NUM_ARGS(), "Sz", &key, &content) == SUCCESS)
    native([&] { change_attribute(ZEND_THIS, key, content); });
}

ZEND_METHOD(OxPHP_Http_Attributes, remove) {
  zend_string* key = nullptr;
  if (zend_parse_parameters(ZEND_NUM_ARGS(), "S", &key) == SUCCESS)
    native([&] { change_attribute(ZEND_THIS, key, nullptr); });
}

TROUPE_PART(Session, id, view(session_state().id))
TROUPE_PART(Session, name, call_function("session_name"))
TROUPE_LOOKUP(Session, get, return_element, session, "S|z")
TROUPE_LOOKUP(Session, has, return_has, session)
TROUPE_LOOKUP(Session, all, return_all, session)

void troupe::php::register_http_request_api() {
  register_functions(http_request_functions);
  register_uploaded_file();
  no_active_request =
      register_class_OxPHP_Http_Exception_NoActiveRequestException(spl_ce_RuntimeException);
  async_context = register_class_OxPHP_Http_Exception_AsyncContextException(no_active_request);
  worker_idle = register_class_OxPHP_Http_Exception_WorkerIdleException(no_active_request);
  request_class = register_class_OxPHP_Http_Request(register_class_OxPHP_Http_RequestInterface());
  attributes_class =
      register_class_OxPHP_Http_Attributes(register_class_OxPHP_Http_AttributesInterface());
  session_class = register_class_OxPHP_Http_Session(register_class_OxPHP_Http_SessionInterface());
}
