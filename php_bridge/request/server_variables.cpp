#include "php_bridge/request/server_variables.hpp"

#include "actors/process/environment.hpp"
#include "actors/workers/worker.hpp"
#include "php_bridge/engine/context.hpp"
#include "php_bridge/engine/extensions.hpp"
#include "php_bridge/request/request.hpp"

#include <algorithm>
#include <vector>

namespace troupe::php {
namespace {

zend_string* intern(std::string_view text) {
  return zend_string_init_interned(text.data(), text.size(), true);
}

struct interned_strings {
  zend_string* request_method = intern("REQUEST_METHOD");
  zend_string* request_uri = intern("REQUEST_URI");
  zend_string* request_scheme = intern("REQUEST_SCHEME");
  zend_string* query_string = intern("QUERY_STRING");
  zend_string* script_filename = intern("SCRIPT_FILENAME");
  zend_string* script_name = intern("SCRIPT_NAME");
  zend_string* document_uri = intern("DOCUMENT_URI");
  zend_string* document_root = intern("DOCUMENT_ROOT");
  zend_string* php_self = intern("PHP_SELF");
  zend_string* path_info = intern("PATH_INFO");
  zend_string* path_translated = intern("PATH_TRANSLATED");
  zend_string* server_software = intern("SERVER_SOFTWARE");
  zend_string* server_protocol = intern("SERVER_PROTOCOL");
  zend_string* server_name = intern("SERVER_NAME");
  zend_string* server_port = intern("SERVER_PORT");
  zend_string* server_addr = intern("SERVER_ADDR");
  zend_string* remote_addr = intern("REMOTE_ADDR");
  zend_string* remote_port = intern("REMOTE_PORT");
  zend_string* gateway_interface = intern("GATEWAY_INTERFACE");
  zend_string* redirect_status = intern("REDIRECT_STATUS");
  zend_string* https = intern("HTTPS");
  zend_string* content_type = intern("CONTENT_TYPE");
  zend_string* content_length = intern("CONTENT_LENGTH");

  std::vector<std::pair<zend_string*, zend_string*>> environment;
};

const interned_strings* names = nullptr;

/// The first value for a name stays.
void add(HashTable* server, zend_string* name, zend_string* text) {
  zval entry;
  ZVAL_STR(&entry, text);
  if (!zend_hash_add(server, name, &entry))
    zend_string_release(text);
}

void add(HashTable* server, zend_string* name, std::string_view text) {
  add(server, name, zend_string_init_fast(text.data(), text.size()));
}

void add(HashTable* server, std::string_view name, std::string_view text) {
  auto* key = new_string(name);
  add(server, key, text);
  zend_string_release(key);
}

void add_header(HashTable* server, const http_header& header) {
  // `X_A` and `X.A` would pass for the `X-A` that a proxy vouches for.
  if (header.name.find_first_of("_.") != std::string::npos)
    return;
  // Libraries would take `HTTP_PROXY` for the operator's choice of a proxy.
  if (strcasecmp(header.name.c_str(), "proxy") == 0)
    return;
  auto* name = zend_string_concat2(ZEND_STRL("HTTP_"), header.name.data(), header.name.size());
  std::transform(ZSTR_VAL(name), ZSTR_VAL(name) + ZSTR_LEN(name), ZSTR_VAL(name),
                 [](char each) { return each == '-' ? '_' : zend_toupper_ascii(each); });

  auto* entry = zend_hash_lookup(server, name);
  if (Z_TYPE_P(entry) == IS_STRING) {
    const auto length = Z_STRLEN_P(entry);
    ZVAL_STR(entry, zend_string_extend(Z_STR_P(entry), length + 2 + header.value.size(), false));
    std::copy_n(view(name) == "HTTP_COOKIE" ? "; " : ", ", 2, Z_STRVAL_P(entry) + length);
    std::copy_n(header.value.c_str(), header.value.size() + 1, Z_STRVAL_P(entry) + length + 2);
  } else {
    ZVAL_STR(entry, new_string(header.value));
  }
  zend_string_release(name);
}

/// The settings may give another name, since some applications ask which server it is.
std::string_view server_software() {
  for (const auto& [name, text] : context::current()->home().common().config.php.environment)
    if (name == "SERVER_SOFTWARE")
      return text;
  return "Troupe/" TROUPE_VERSION;
}

void add_script(HashTable* server, const worker& home) {
  const auto& config = home.common().config;
  if (home.runs_one_script()) {
    for (auto* name :
         {names->php_self, names->script_name, names->script_filename, names->path_translated})
      add(server, name, SG(request_info).path_translated);
    add(server, names->document_root, "");
  } else if (home.kind() == role::request) {
    add(server, names->script_filename, config.php.entry.native());
    add(server, names->document_root, config.http.document_root.native());
    add(server, names->request_uri, "/");
    add(server, names->server_software, server_software());
  }
}

} // namespace

void prepare_server_variables() {
  static interned_strings made;
  for (const std::string_view line : environment_lines()) {
    if (const auto equals = line.find('='); equals != std::string_view::npos && equals > 0)
      made.environment.emplace_back(intern(line.substr(0, equals)),
                                    intern(line.substr(equals + 1)));
  }
  names = &made;
}

void add_request_variables(HashTable* server, const http_request& http) {
  for (const auto& header : http.headers)
    add_header(server, header);
  for (const auto& [name, text] : http.variables)
    add(server, name, text);

  add(server, names->request_method, http.method);
  add(server, names->request_uri, http.uri);
  add(server, names->request_scheme, http.secure ? "https" : "http");
  add(server, names->query_string, http.query);
  add(server, names->script_filename, http.script_filename);
  add(server, names->script_name, http.script_name);
  add(server, names->document_root, http.document_root);
  auto* self = zend_string_concat2(http.script_name.data(), http.script_name.size(),
                                   http.path_info.data(), http.path_info.size());
  add(server, names->php_self, self);
  add(server, names->document_uri, http.script_name);
  if (!http.path_info.empty())
    add(server, names->path_info, http.path_info);

  add(server, names->server_software, server_software());
  add(server, names->server_protocol, http.protocol());
  add(server, names->server_name, http.host.empty() ? "localhost" : std::string_view{http.host});
  add(server, names->server_port, zend_long_to_str(http.port));
  add(server, names->server_addr, http.server_address);
  add(server, names->remote_addr, http.remote_address);
  add(server, names->remote_port, zend_long_to_str(http.remote_port));
  add(server, names->gateway_interface, "CGI/1.1");
  add(server, names->redirect_status, "200");
  if (http.secure)
    add(server, names->https, "on");

  const auto* type = SG(request_info).content_type;
  add(server, names->content_type, type ? type : "");
  if (http.body.size() > 0 || zend_hash_str_exists(server, ZEND_STRL("HTTP_CONTENT_LENGTH")))
    add(server, names->content_length, zend_ulong_to_str(http.body.size()));
  else
    add(server, names->content_length, ZSTR_EMPTY_ALLOC());
}

void register_server_variables(zval* server) {
  auto* running = context::current();
  auto* table = Z_ARRVAL_P(server);
  const auto* http = current_request();
  zend_hash_extend(table, 32 + names->environment.size(), false);
  if (http)
    add_request_variables(table, http->input());
  else if (running)
    add_script(table, running->home());
  if (running)
    for (const auto& [name, text] : running->home().common().config.php.environment)
      add(table, name, text);
  for (const auto& [name, text] : names->environment)
    add(table, name, text);

  // `filter_input(INPUT_SERVER)` reads only this copy.
  zval_ptr_dtor(&filter_state().server_array);
  ZVAL_COPY(&filter_state().server_array, server);
}

} // namespace troupe::php
