/// What a channel's calls return: `SendResult` and `RecvResult`, with their enums, and batches.
/// Thread: a PHP thread, inside `native`.
#pragma once

#include "actors/shared/channel.hpp"
#include "php_bridge/engine/boundary.hpp"

namespace troupe::php {

void register_channel_results();

void return_send_result(zval* return_value, shared::channel::status end);

/// The result takes the item, if there is one. `source` is the handle on its channel.
void return_recv_result(zval* return_value, const zval& source, shared::channel::received&& got);

/// If an item cannot be read, it is set aside, where it holds up no other. The rest go back.
[[nodiscard]] owned decode_batch(shared::channel& source, shared::channel::received got);

} // namespace troupe::php
