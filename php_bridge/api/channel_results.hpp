/// `SendResult` and `RecvResult`, with their enums.
/// Thread: a PHP thread, inside `native`.
#pragma once

#include "actors/shared/channel.hpp"
#include "php_bridge/engine/zend.hpp"

namespace troupe::php {

void register_channel_results();

void return_send_result(zval* return_value, shared::channel::status end);

/// The result takes the item, if there is one.
void return_recv_result(zval* return_value, shared::channel::received&& got);

} // namespace troupe::php
