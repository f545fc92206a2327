#include "actors/sockets/topics.hpp"
#include "php_bridge/api/sockets/sockets.hpp"
#include "php_bridge/engine/arguments.hpp"
#include "php_bridge/engine/context.hpp"
#include "php_bridge/engine/waiting.hpp"
#include "php_bridge/request/request.hpp"

extern "C" {
#include <spl/spl_exceptions.h>
}

namespace troupe::php {
namespace {

void publish(topic_message made) {
  answer<bool> pending;
  this_worker().common().hub.publish(std::move(made),
                                     [kept = std::make_shared<reply<bool>>(pending.ask())](
                                         const std::string& failure) { kept->fail(failure); });
  this_coroutine().wait_uninterrupted(pending);
  if (!pending.failure().empty())
    raise(topic_exception, pending.failure());
}

void stream(std::vector<std::string> names) {
  auto* const http = current_request();
  if (!http || http->output().is_finished() || OG(running) ||
      (SG(headers_sent) && !http->output().is_streaming()))
    raise(spl_ce_LogicException,
          "Topic::stream() needs a request whose headers have not been sent, or that is a stream");
  auto& output = http->output();
  guarded([] {
    if (!SG(headers_sent)) {
      sapi_add_header_ex(ZEND_STRL("Content-Type: text/event-stream"), true, true);
      sapi_add_header_ex(ZEND_STRL("Cache-Control: no-cache"), true, true);
      sapi_add_header_ex(ZEND_STRL("X-Accel-Buffering: no"), true, true);
    }
    php_output_flush_all();
  });
  output.start_stream();
  output.flush();
  check_exception();
  if (output.is_open())
    output.follow_topics(std::move(names));
}

} // namespace

ZEND_METHOD(Troupe_Topic, __construct) {
  ZEND_PARSE_PARAMETERS_NONE();
  RETURN_NULL();
}

ZEND_METHOD(Troupe_Topic, publish) {
  zend_string* name = nullptr;
  zend_string* data = nullptr;
  zval* except = nullptr;
  bool binary = false;
  bool is_by_data = true;
  zend_string* event = nullptr;
  if (zend_parse_parameters(ZEND_NUM_ARGS(), "SS|O!b!S!", &name, &data, &except, socket_class,
                            &binary, &is_by_data, &event) == SUCCESS)
    native([&] {
      require(ZSTR_LEN(data) <= this_worker().common().config.websockets.max_message_bytes, 2,
              "is past websockets.max_message_bytes");
      require(view(event).size() <= topics::longest_name &&
                  view(event).find_first_of("\r\n") == std::string_view::npos,
              5, "may have 512 bytes, on one line");
      const auto* spared = except ? socket_in(except).socket.get() : nullptr;
      publish({topic_in(name, 1), std::string{view(data)}, std::string{view(event)},
               is_binary(view(data), is_by_data ? std::nullopt : std::optional{binary}, 2),
               spared ? spared->id() : 0});
    });
  RETURN_NULL();
}

ZEND_METHOD(Troupe_Topic, stream) {
  constexpr std::uint32_t most_topics = 1000;
  zval* given = nullptr;
  std::uint32_t count = 0;
  if (zend_parse_parameters(ZEND_NUM_ARGS(), "+", &given, &count) == SUCCESS)
    native([&] {
      std::vector<std::string> names;
      for (const auto& each : std::span{given, count}) {
        const auto place = static_cast<std::uint32_t>(names.size()) + 1;
        require(Z_TYPE(each) == IS_STRING && place <= most_topics, place,
                "must be one of up to 1000 strings");
        names.push_back(topic_in(Z_STR(each), place));
      }
      stream(std::move(names));
    });
  RETURN_NULL();
}

} // namespace troupe::php
