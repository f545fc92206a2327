#include "php_bridge/api/server/own_state.hpp"

#include "php_bridge/engine/fiber.hpp"
#include "php_bridge/engine/own_garbage.hpp"
#include "php_bridge/engine/startup.hpp"

#include <own_state_arginfo.h>

using namespace troupe::php;

ZEND_FUNCTION(Troupe_Internal_own_fiber) {
  ZEND_PARSE_PARAMETERS_NONE();
  if (auto* identity = fiber::running_identity())
    RETURN_OBJ_COPY(identity);
}

ZEND_FUNCTION(Troupe_Internal_claim) {
  zend_object* given = nullptr;
  ZEND_PARSE_PARAMETERS_START(1, 1)
    Z_PARAM_OBJ(given)
  ZEND_PARSE_PARAMETERS_END();
  if (fiber::running_identity())
    own_garbage::claim(*given);
}

ZEND_FUNCTION(Troupe_Internal_claimed) {
  ZEND_PARSE_PARAMETERS_NONE();
  own_garbage::list_claimed(return_value);
}

ZEND_FUNCTION(Troupe_Internal_unwind_fiber) {
  zend_object* given = nullptr;
  ZEND_PARSE_PARAMETERS_START(1, 1)
    Z_PARAM_OBJ_OF_CLASS(given, zend_ce_fiber)
  ZEND_PARSE_PARAMETERS_END();
  // One that has a caller is not suspended: it waits for another, which it has resumed.
  if (!reinterpret_cast<zend_fiber*>(given)->caller && !zend_fiber_switch_blocked())
    given->handlers->dtor_obj(given);
}

void troupe::php::register_own_state_api() {
  register_functions(own_state_functions);
}
