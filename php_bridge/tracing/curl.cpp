// A span for each transfer, whose request carries `traceparent`. libcurl does not give a handle's
// headers back, so they are noted as they are set.

#include "config/text.hpp"
#include "php_bridge/engine/boundary.hpp"
#include "php_bridge/engine/curl_handle.hpp"
#include "php_bridge/tracing/client_calls.hpp"

#include <curl/curl.h>
#include <curl/php_curl.h>

#include <optional>
#include <unordered_map>

namespace troupe::php {
namespace {

template <class Value>
Value info(CURL* easy, CURLINFO what) {
  Value found{};
  curl_easy_getinfo(easy, what, &found);
  return found;
}

/// The user, the password and the query may all be secrets.
void describe_url(tracing::span& to, const tracing::tracer& owner, const char* text) {
  const std::unique_ptr<CURLU, decltype(&curl_url_cleanup)> url{curl_url(), curl_url_cleanup};
  if (!text || curl_url_set(url.get(), CURLUPART_URL, text, CURLU_GUESS_SCHEME) != CURLUE_OK)
    return;
  const auto part = [&](CURLUPart which, unsigned flags = 0) {
    char* found = nullptr;
    curl_url_get(url.get(), which, &found, flags);
    const std::unique_ptr<char, decltype(&curl_free)> kept{found, curl_free};
    return std::string{found ? found : ""};
  };
  for (const auto secret :
       {CURLUPART_USER, CURLUPART_PASSWORD, CURLUPART_OPTIONS, CURLUPART_QUERY, CURLUPART_FRAGMENT})
    curl_url_set(url.get(), secret, nullptr, 0);
  to.set("url.full", owner.bounded(part(CURLUPART_URL)));
  to.set("server.address", part(CURLUPART_HOST));
  to.set("server.port", std::int64_t{ZEND_ATOL(part(CURLUPART_PORT, CURLU_DEFAULT_PORT).c_str())});
}

class traced_handle {
public:
  std::vector<std::string> headers;
  bool is_in_exec = false;

  /// Has libcurl send the application's headers, and these but for any that it has set itself.
  void give_headers(CURL* easy, const named_texts& ours = {}) {
    curl_slist* list = nullptr;
    for (const auto& each : headers)
      list = curl_slist_append(list, each.c_str());
    const auto is_own_trace = [](const std::string& line) {
      return lower_case(line).starts_with("traceparent:");
    };
    if (std::ranges::none_of(headers, is_own_trace))
      for (auto [name, value] : ours)
        list = curl_slist_append(list, name.append(": ").append(value).c_str());
    curl_easy_setopt(easy, CURLOPT_HTTPHEADER, list);
    // A transfer that is under way may still be reading the one before.
    former_ = std::exchange(given_, {list, curl_slist_free_all});
  }

  void begin(CURL* easy) {
    // A multi handle that is closed or freed lets go of its transfers unseen.
    end(easy);
    auto* const spans = spans_in_trace();
    if (!spans)
      return;
    owner_ = &spans->owner();
    span_ = owner_->begin(spans->current(), "HTTP", tracing::span_kind::client);
    // A callee must not be given a parent that is never exported.
    span_->is_recorded &= owner_->has_apm();
    const auto& parent = span_->is_recorded ? span_->self : spans->current();
    named_texts ours{{"traceparent", parent.traceparent()}};
    if (parent.state)
      ours.emplace_back("tracestate", *parent.state);
    give_headers(easy, ours);
  }

  void end(CURL* easy, bool has_failed = false) {
    auto done = std::exchange(span_, std::nullopt);
    if (!done)
      return;
    give_headers(easy);
    if (!done->is_recorded)
      return;
    if (const auto* method = info<const char*>(easy, CURLINFO_EFFECTIVE_METHOD))
      done->set("http.request.method", done->name = owner_->bounded(method));
    describe_url(*done, *owner_, info<const char*>(easy, CURLINFO_EFFECTIVE_URL));
    const auto code = info<long>(easy, CURLINFO_RESPONSE_CODE);
    if (code > 0)
      done->set("http.response.status_code", std::int64_t{code});
    if (code >= 400 || code == 0 || has_failed)
      done->fail(code >= 400 ? std::to_string(code) : "transfer_failed");
    const std::chrono::microseconds took{info<curl_off_t>(easy, CURLINFO_TOTAL_TIME_T)};
    owner_->end(*done, done->began + took);
  }

private:
  using header_list = std::unique_ptr<curl_slist, decltype(&curl_slist_free_all)>;

  header_list given_{nullptr, curl_slist_free_all};
  header_list former_{nullptr, curl_slist_free_all};
  tracing::tracer* owner_ = nullptr;
  std::optional<tracing::span> span_;
};

thread_local std::unordered_map<const zend_object*, traced_handle> handles;

zend_object* handle_in(const client_call& call, std::uint32_t number = 1) noexcept {
  auto* given = call.object(number);
  return given && given->ce == curl_ce ? given : nullptr;
}

void note_headers(const client_call& call, const zval* list) {
  if (!list || Z_TYPE_P(list) != IS_ARRAY || !handle_in(call) || EG(exception))
    return;
  std::vector<std::string> lines;
  zval* each = nullptr;
  ZEND_HASH_FOREACH_VAL(Z_ARR_P(list), each) {
    owned text;
    guarded([&] { ZVAL_STR(text.get(), zval_get_string(each)); });
    lines.emplace_back(text_in(text.get()));
  }
  ZEND_HASH_FOREACH_END();
  handles[handle_in(call)].headers = std::move(lines);
}

void set_option(const client_call& call) {
  call.run();
  if (Z_TYPE_P(call.result) == IS_TRUE && zval_get_long(call.argument(2)) == CURLOPT_HTTPHEADER)
    note_headers(call, call.argument(3));
}

void set_options(const client_call& call) {
  call.run();
  if (Z_TYPE_P(call.argument(2)) == IS_ARRAY)
    note_headers(call, zend_hash_index_find_deref(Z_ARR_P(call.argument(2)), CURLOPT_HTTPHEADER));
}

void reset(const client_call& call) {
  call.run();
  if (!EG(exception))
    handles.erase(handle_in(call));
}

// libcurl's copy would point into the original's list.
void note_copy(const zend_object* original, zend_object* copy) {
  if (const auto found = handles.find(original); found != handles.end() && easy_in(copy)) {
    auto lines = found->second.headers;
    handles[copy].headers = std::move(lines);
    handles[copy].give_headers(easy_in(copy));
  }
}

void copy_handle(const client_call& call) {
  call.run();
  if (Z_TYPE_P(call.result) == IS_OBJECT)
    note_copy(handle_in(call), Z_OBJ_P(call.result));
}

void execute(const client_call& call) {
  auto* handle = handle_in(call);
  if (!handle || std::exchange(handles[handle].is_in_exec, true))
    return call.run();
  handles[handle].begin(easy_in(handle));
  call.run();
  handles[handle].is_in_exec = false;
  handles[handle].end(easy_in(handle), Z_TYPE_P(call.result) == IS_FALSE);
}

bool has_succeeded(const client_call& call) noexcept {
  return handle_in(call, 2) && Z_TYPE_P(call.result) == IS_LONG &&
         Z_LVAL_P(call.result) == CURLM_OK;
}

void add_to_multi(const client_call& call) {
  call.run();
  if (has_succeeded(call))
    handles[call.object(2)].begin(easy_in(call.object(2)));
}

void remove_from_multi(const client_call& call) {
  call.run();
  if (has_succeeded(call))
    handles[call.object(2)].end(easy_in(call.object(2)));
}

zend_object_handlers php_handlers;

} // namespace

void trace_curl() {
  wrap({"curl_setopt"}, set_option);
  wrap({"curl_setopt_array"}, set_options);
  wrap({"curl_reset"}, reset);
  wrap({"curl_copy_handle"}, copy_handle);
  wrap({"curl_exec"}, execute);
  wrap({"curl_multi_add_handle"}, add_to_multi);
  wrap({"curl_multi_remove_handle"}, remove_from_multi);

  auto& ours = *const_cast<zend_object_handlers*>(curl_ce->default_object_handlers);
  php_handlers = ours;
  ours.clone_obj = [](zend_object* original) {
    auto* copy = php_handlers.clone_obj(original);
    note_copy(original, copy);
    return copy;
  };
  ours.free_obj = [](zend_object* freed) {
    if (auto last = handles.extract(freed)) {
      last.mapped().end(easy_in(freed));
      curl_easy_setopt(easy_in(freed), CURLOPT_HTTPHEADER, nullptr);
    }
    php_handlers.free_obj(freed);
  };
}

} // namespace troupe::php
