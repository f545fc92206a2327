#include "php_bridge/api/shared/channel_results.hpp"

#include "actors/core/on_fault.hpp"
#include "php_bridge/api/shared/locking.hpp"
#include "php_bridge/api/shared/shared.hpp"
#include "php_bridge/engine/context.hpp"
#include "php_bridge/engine/object_with.hpp"
#include "php_bridge/transfer/values.hpp"

#include <zend_enum.h>

#include <array>
#include <string>

namespace troupe::php {

#include <channel_results_arginfo.h>

namespace {

using status = shared::channel::status;

/// A caller that was stopped from outside, say in an autoloader, says nothing about the item.
bool is_interrupted() noexcept {
  const auto* running = context::current();
  return running && running->interrupted_by != interruption::none;
}

shared::channel::message return_of(value item, bool was_interrupted) {
  if (was_interrupted)
    return shared::channel::put_back{{std::move(item)}};
  return shared::channel::set_aside{std::move(item)};
}

/// The item is decoded when it is first asked for. So if that throws, it is still here, and may be
/// asked for again. One that has only ever thrown goes back to its channel in the end.
struct reception {
  reception() = default;
  reception(const reception&) = delete;
  reception& operator=(const reception&) = delete;

  ~reception() {
    if (owed_to && Z_ISUNDEF_P(decoded.get()))
      owed_to->tell(return_of(std::move(item), was_interrupted));
  }

  status end = status::closed;
  value item;
  owned decoded;
  owned source;
  /// Set once decoding has failed. The engine may free `source` before this.
  std::shared_ptr<shared::channel> owed_to;
  bool was_interrupted = false;
};

using send_result = object_with<status>;
using recv_result = object_with<reception>;

struct result_kind {
  /// The enum's cases, in the order of `status`.
  std::array<const char*, 4> names;
  zend_class_entry* result_class = nullptr;
  zend_class_entry* status_enum = nullptr;

  [[nodiscard]] const char* name_of(status end) const {
    return names[static_cast<std::size_t>(end)];
  }

  [[nodiscard]] zend_object* case_of(status end) const {
    return zend_enum_get_case_cstr(status_enum, name_of(end));
  }
};

result_kind sending{{"Ok", "Full", "Timeout", "Closed"}};
result_kind receiving{{"Ok", "Empty", "Timeout", "Closed"}};

void return_item(zval* return_value, reception& result) {
  try {
    if (Z_ISUNDEF_P(result.decoded.get()))
      result.decoded = decode(result.item);
  } catch (...) {
    result.owed_to = share_entry<shared::channel>(result.source.get());
    result.was_interrupted = is_interrupted();
    throw;
  }
  ZVAL_COPY(return_value, result.decoded.get());
}

} // namespace

void register_channel_results() {
  sending.status_enum = register_class_OxPHP_Shared_Channel_SendStatus();
  sending.result_class = register_class_OxPHP_Shared_Channel_SendResult();
  send_result::attach_to(sending.result_class);
  receiving.status_enum = register_class_OxPHP_Shared_Channel_RecvStatus();
  receiving.result_class = register_class_OxPHP_Shared_Channel_RecvResult();
  recv_result::attach_to(receiving.result_class);
}

void return_send_result(zval* return_value, status end) {
  guarded([&] { RETVAL_OBJ(send_result::create(sending.result_class)); });
  send_result::of(Z_OBJ_P(return_value)) = end;
}

void return_recv_result(zval* return_value, const zval& source, shared::channel::received&& got) {
  guarded([&] { RETVAL_OBJ(recv_result::create(receiving.result_class)); });
  auto& result = recv_result::of(Z_OBJ_P(return_value));
  result.end = got.end;
  if (got.items.empty())
    return;
  result.item = std::move(got.items.front());
  result.source = owned{source};
}

owned decode_batch(shared::channel& source, shared::channel::received got) {
  auto& items = got.items;
  owned list;
  guarded([&] {
    array_init_size(list.get(), items.size());
    zend_hash_real_init_packed(Z_ARR_P(list.get()));
  });
  auto next = items.begin();
  const auto give_back = [&](bool is_item_to_blame) {
    if (is_item_to_blame && next != items.end()) {
      source.tell(shared::channel::set_aside{std::move(*next)});
      items.erase(next);
    }
    source.tell(shared::channel::put_back{std::move(items), std::move(got.receipts)});
  };
  // An autoloader may run, and a receipt that a lost thread holds would be renewed for ever.
  const on_fault stop_decoding{[&] { give_back(/*is_item_to_blame=*/true); }};
  try {
    for (; next != items.end(); ++next) {
      auto decoded = decode(*next).release();
      zend_hash_next_index_insert_new(Z_ARR_P(list.get()), &decoded);
    }
  } catch (...) {
    give_back(/*is_item_to_blame=*/!is_interrupted());
    throw;
  }
  return list;
}

ZEND_METHOD(OxPHP_Shared_Channel_SendResult, __construct) {
  ZEND_PARSE_PARAMETERS_NONE();
  RETURN_NULL();
}

ZEND_METHOD(OxPHP_Shared_Channel_SendResult, isOk) {
  ZEND_PARSE_PARAMETERS_NONE();
  RETURN_BOOL(send_result::of(Z_OBJ_P(ZEND_THIS)) == status::ok);
}

ZEND_METHOD(OxPHP_Shared_Channel_SendResult, isFull) {
  ZEND_PARSE_PARAMETERS_NONE();
  RETURN_BOOL(send_result::of(Z_OBJ_P(ZEND_THIS)) == status::would_wait);
}

ZEND_METHOD(OxPHP_Shared_Channel_SendResult, isTimeout) {
  ZEND_PARSE_PARAMETERS_NONE();
  RETURN_BOOL(send_result::of(Z_OBJ_P(ZEND_THIS)) == status::withdrawn);
}

ZEND_METHOD(OxPHP_Shared_Channel_SendResult, isClosed) {
  ZEND_PARSE_PARAMETERS_NONE();
  RETURN_BOOL(send_result::of(Z_OBJ_P(ZEND_THIS)) == status::closed);
}

ZEND_METHOD(OxPHP_Shared_Channel_SendResult, status) {
  ZEND_PARSE_PARAMETERS_NONE();
  RETURN_OBJ_COPY(sending.case_of(send_result::of(Z_OBJ_P(ZEND_THIS))));
}

ZEND_METHOD(OxPHP_Shared_Channel_RecvResult, __construct) {
  ZEND_PARSE_PARAMETERS_NONE();
  RETURN_NULL();
}

ZEND_METHOD(OxPHP_Shared_Channel_RecvResult, isOk) {
  ZEND_PARSE_PARAMETERS_NONE();
  RETURN_BOOL(recv_result::of(Z_OBJ_P(ZEND_THIS)).end == status::ok);
}

ZEND_METHOD(OxPHP_Shared_Channel_RecvResult, isEmpty) {
  ZEND_PARSE_PARAMETERS_NONE();
  RETURN_BOOL(recv_result::of(Z_OBJ_P(ZEND_THIS)).end == status::would_wait);
}

ZEND_METHOD(OxPHP_Shared_Channel_RecvResult, isTimeout) {
  ZEND_PARSE_PARAMETERS_NONE();
  RETURN_BOOL(recv_result::of(Z_OBJ_P(ZEND_THIS)).end == status::withdrawn);
}

ZEND_METHOD(OxPHP_Shared_Channel_RecvResult, isClosed) {
  ZEND_PARSE_PARAMETERS_NONE();
  RETURN_BOOL(recv_result::of(Z_OBJ_P(ZEND_THIS)).end == status::closed);
}

ZEND_METHOD(OxPHP_Shared_Channel_RecvResult, status) {
  ZEND_PARSE_PARAMETERS_NONE();
  RETURN_OBJ_COPY(receiving.case_of(recv_result::of(Z_OBJ_P(ZEND_THIS)).end));
}

ZEND_METHOD(OxPHP_Shared_Channel_RecvResult, value) {
  ZEND_PARSE_PARAMETERS_NONE();
  native([&] {
    auto& result = recv_result::of(Z_OBJ_P(ZEND_THIS));
    if (result.end != status::ok)
      raise_in_method(shared_exceptions.base, std::string{"the result is "} +
                                                  receiving.name_of(result.end) +
                                                  "; check isOk() first, or use valueOr()");
    return_item(return_value, result);
  });
}

ZEND_METHOD(OxPHP_Shared_Channel_RecvResult, valueOr) {
  zval* fallback = nullptr;
  ZEND_PARSE_PARAMETERS_START(1, 1)
    Z_PARAM_ZVAL(fallback)
  ZEND_PARSE_PARAMETERS_END();
  auto& result = recv_result::of(Z_OBJ_P(ZEND_THIS));
  if (result.end != status::ok)
    RETURN_COPY(fallback);
  native([&] { return_item(return_value, result); });
}

} // namespace troupe::php
