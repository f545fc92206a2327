/// `Troupe\WebSocket` and `Troupe\Topic`.
/// Thread: a PHP thread, inside `native`.
#pragma once

#include "php_bridge/engine/boundary.hpp"
#include "php_bridge/request/held_socket.hpp"

#include <optional>

namespace troupe::php {

/// What a `Socket` object has.
struct socket_content {
  /// Null if the client left before it was accepted.
  std::shared_ptr<web_socket> socket;
  /// For one that no request holds.
  std::optional<held_socket> hold;
  std::optional<web_socket::closing> closed_here;
  bool was_binary = false;
};

inline zend_class_entry* socket_class = nullptr;
inline zend_class_entry* topic_exception = nullptr;

void register_sockets_api();
void attach_door_class(zend_class_entry* type);

[[nodiscard]] socket_content& socket_in(const zval* object) noexcept;
[[nodiscard]] owned new_socket(std::shared_ptr<web_socket> opened, std::string_view protocol);

// These raise a `ValueError` or a `TypeError` for that argument.

[[nodiscard]] std::string topic_in(const zend_string* name, std::uint32_t argument);
[[nodiscard]] std::vector<std::string> strings_in(const HashTable* list, std::uint32_t argument);
/// Null is those of the settings.
[[nodiscard]] std::vector<std::string> origins_in(const HashTable* list, std::uint32_t argument);
/// `wanted` is nothing where the data decides.
[[nodiscard]] bool is_binary(std::string_view data, std::optional<bool> wanted,
                             std::uint32_t argument);

} // namespace troupe::php
