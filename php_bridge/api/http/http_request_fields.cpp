#include "php_bridge/api/http/http_request_fields.hpp"

#include "config/text.hpp"
#include "php_bridge/engine/arguments.hpp"

extern "C" {
#include <json/php_json.h>
#include <php_variables.h>
#include <standard/url.h>
}

#include <algorithm>

namespace troupe::php {
namespace {

constexpr std::uint32_t most_fields = 1000;

std::string decoded(std::string_view text, decltype(php_url_decode) decode) {
  std::string plain{text};
  plain.resize(decode(plain.data(), plain.size()));
  return plain;
}

zval* find(owned& array, std::string_view key) {
  return zend_symtable_str_find(Z_ARR_P(array.get()), key.data(), key.size());
}

std::uint32_t count(const zval& array) {
  return Z_TYPE(array) == IS_ARRAY ? zend_hash_num_elements(Z_ARR(array)) : 0;
}

std::string media_type() {
  const auto* header = SG(request_info).content_type;
  std::string_view rest = header ? header : "";
  return lower_case(trimmed(take_until(rest, ';')));
}

/// PHP parses only a POST by itself. The result goes where that one's does, so that each upload is
/// stored once, and `php://input` stays as it was.
void parse_multipart(request& running) {
  auto* const tracked = PG(http_globals);
  if (count(tracked[TRACK_VARS_POST]) > 0 || count(tracked[TRACK_VARS_FILES]) > 0 ||
      (running.input().method == "POST" && PG(enable_post_data_reading)))
    return;
  const auto offset = running.seek_body(0);
  const auto progress = std::pair{SG(read_post_bytes), SG(post_read)};
  const owned parser{"request_parse_body"};
  const auto parsed = user_callback::of(parser).attempt();
  running.seek_body(offset);
  std::tie(SG(read_post_bytes), SG(post_read)) = progress;
  if (EG(exception) && view(EG(exception)->ce->name) == "RequestParseBodyException")
    return guarded(zend_clear_exception);
  check_exception();
  for (zend_ulong index = 0; const auto track : {TRACK_VARS_POST, TRACK_VARS_FILES}) {
    owned part{*zend_hash_index_find(Z_ARR_P(parsed.get()), index++)};
    std::swap(*part.get(), tracked[track]);
  }
}

owned parse_json(const http_request& http) {
  const auto body = body_of(http);
  auto text = view(Z_STR_P(body.get()));
  if (constexpr std::string_view mark = "\xEF\xBB\xBF"; text.starts_with(mark))
    text.remove_prefix(mark.size());
  owned parsed;
  const auto last_error = JSON_G(error_code);
  guarded([&] {
    php_json_decode_ex(parsed.get(), text.data(), text.size(), PHP_JSON_OBJECT_AS_ARRAY,
                       PHP_JSON_PARSER_DEFAULT_DEPTH);
  });
  JSON_G(error_code) = last_error;
  return parsed;
}

owned parse_form(const http_request& http) {
  if (SG(post_max_size) > 0 && std::cmp_greater(http.body.size(), SG(post_max_size)))
    return owned::array();
  const auto body = body_of(http);
  auto fields = owned::array();
  guarded([&] {
    sapi_module.treat_data(PARSE_STRING, estrndup(Z_STRVAL_P(body.get()), Z_STRLEN_P(body.get())),
                           fields.get());
  });
  check_exception();
  return fields;
}

} // namespace

owned query_of(const http_request& http) {
  auto fields = owned::array();
  std::string_view rest = http.query;
  while (!rest.empty() && count(*fields.get()) < most_fields) {
    auto field = take_until(rest, '&');
    if (const auto name = take_until(field, '='); !name.empty())
      fields.set(decoded(name, php_url_decode), owned{decoded(field, php_url_decode)});
  }
  return fields;
}

owned headers_of(const http_request& http) {
  auto headers = owned::array();
  for (const auto& header : http.headers) {
    const auto name = lower_case(header.name);
    std::string joined;
    if (const auto* earlier = find(headers, name))
      joined.append(view(Z_STR_P(earlier))).append(name == "cookie" ? "; " : ", ");
    headers.set(name, owned{joined + header.value});
  }
  return headers;
}

owned cookies_of(const http_request& http) {
  auto cookies = owned::array();
  auto headers = headers_of(http);
  const auto* header = find(headers, "cookie");
  auto rest = header ? view(Z_STR_P(header)) : "";
  while (!rest.empty() && count(*cookies.get()) < most_fields) {
    auto field = take_until(rest, ';');
    if (const auto name = trimmed(take_until(field, '=')); !name.empty() && !find(cookies, name))
      cookies.set(name, owned{decoded(trimmed(field), php_raw_url_decode)});
  }
  return cookies;
}

owned body_of(const http_request& http) {
  owned body;
  guarded([&] { ZVAL_NEW_STR(body.get(), zend_string_alloc(http.body.size(), false)); });
  auto* const text = Z_STR_P(body.get());
  ZSTR_LEN(text) = http.body.read(0, {ZSTR_VAL(text), ZSTR_LEN(text)});
  ZSTR_VAL(text)[ZSTR_LEN(text)] = '\0';
  return body;
}

owned payload_of(request& running) {
  const auto type = media_type();
  if (type == "application/json" || type.ends_with("+json"))
    return parse_json(running.input());
  if (type == "application/x-www-form-urlencoded")
    return parse_form(running.input());
  if (type != "multipart/form-data")
    return owned{EG(uninitialized_zval)};
  parse_multipart(running);
  const auto& fields = PG(http_globals)[TRACK_VARS_POST];
  return count(fields) > 0 ? owned{fields} : owned::array();
}

owned uploads_of(request& running) {
  if (media_type() == "multipart/form-data")
    parse_multipart(running);
  const auto& files = PG(http_globals)[TRACK_VARS_FILES];
  return count(files) > 0 ? owned{files} : owned::array();
}

} // namespace troupe::php
