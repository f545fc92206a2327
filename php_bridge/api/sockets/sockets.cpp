// The classes, and the arguments that they have in common.

#include "php_bridge/api/sockets/sockets.hpp"

#include "actors/core/utf8.hpp"
#include "actors/sockets/topics.hpp"
#include "config/text.hpp"
#include "php_bridge/engine/arguments.hpp"
#include "php_bridge/engine/object_with.hpp"
#include "php_bridge/engine/objects.hpp"
#include "php_bridge/engine/waiting.hpp"

extern "C" {
#include <spl/spl_exceptions.h>
}

namespace troupe::php {

#include <sockets_arginfo.h>

socket_content& socket_in(const zval* object) noexcept {
  return object_with<socket_content>::of(Z_OBJ_P(object));
}

owned new_socket(std::shared_ptr<web_socket> opened, std::string_view protocol) {
  auto made = new_object(socket_class);
  auto& content = socket_in(made.get());
  if (!opened)
    content.closed_here = {close_code::abnormal};
  content.socket = std::move(opened);
  owned none;
  ZVAL_NULL(none.get());
  set_property(made, socket_class, "protocol",
               protocol.empty() ? std::move(none) : owned{protocol});
  return made;
}

std::string topic_in(const zend_string* name, std::uint32_t argument) {
  const auto text = view(name);
  require(!text.empty() && text.size() <= topics::longest_name &&
              text.find_first_of({"\r\n\0", 3}) == text.npos,
          argument, "must have 1 to 512 bytes, on one line");
  require(!text.starts_with(topics::pusher_prefix), argument, "must not start with \"pusher:\"");
  return std::string{text};
}

std::vector<std::string> strings_in(const HashTable* list, std::uint32_t argument) {
  std::vector<std::string> all;
  zval* each = nullptr;
  ZEND_HASH_FOREACH_VAL(list, each) {
    ZVAL_DEREF(each);
    require(Z_TYPE_P(each) == IS_STRING, argument, "must have only strings");
    all.emplace_back(view(Z_STR_P(each)));
  }
  ZEND_HASH_FOREACH_END();
  return all;
}

std::vector<std::string> origins_in(const HashTable* list, std::uint32_t argument) {
  if (!list)
    return this_worker().common().config.websockets.origins;
  auto all = strings_in(list, argument);
  std::ranges::transform(all, all.begin(), lower_case);
  return all;
}

// A browser drops a connection that brings it text which is not UTF-8.
bool is_binary(std::string_view data, std::optional<bool> wanted, std::uint32_t argument) {
  if (wanted.value_or(false))
    return true;
  const bool is_text = is_utf8(data);
  require(is_text || !wanted, argument, "must be UTF-8 to go as text");
  return !is_text;
}

void register_sockets_api() {
  register_class_Troupe_Topic();
  topic_exception = register_class_Troupe_TopicException(spl_ce_RuntimeException);
  socket_class = register_class_Troupe_WebSocket_Socket();
  object_with<socket_content>::attach_to(socket_class);
  attach_door_class(register_class_Troupe_WebSocket_Internal_Door());
}

} // namespace troupe::php
