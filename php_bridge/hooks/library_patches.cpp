#include "php_bridge/hooks/library_patches.hpp"

#include "php_bridge/engine/syntax.hpp"

#include <algorithm>
#include <array>

namespace troupe::php {
namespace {

using namespace std::string_view_literals;

constexpr std::string_view own_state = R"(Troupe\Internal\OwnState)";
constexpr std::string_view event_loop = R"(Troupe\Internal\OwnEventLoop)";
constexpr std::string_view clients = R"(Troupe\Internal\OwnClients)";

zend_ast_process_t next_ast_process = nullptr;

zend_ast* text(std::string_view content) {
  return zend_ast_create_zval_from_str(new_string(content));
}

/// Empty unless the node is a name or a string.
std::string_view text_of(zend_ast* node) noexcept {
  const bool is_text =
      node && node->kind == ZEND_AST_ZVAL && Z_TYPE_P(zend_ast_get_zval(node)) == IS_STRING;
  return is_text ? view(zend_ast_get_str(node)) : "";
}

zend_ast* self() {
  return zend_ast_create(ZEND_AST_VAR, text("this"));
}

zend_ast* static_call(std::string_view type, std::string_view method,
                      std::initializer_list<zend_ast*> arguments = {}) {
  auto* name = text(type);
  name->attr = ZEND_NAME_FQ;
  return zend_ast_create(ZEND_AST_STATIC_CALL, name, text(method),
                         list_of(ZEND_AST_ARG_LIST, arguments));
}

/// Offers each node to `change`, the innermost first.
void visit(zend_ast*& node, auto change) { // NOLINT(misc-no-recursion)
  for (auto*& each : children(node))
    if (each)
      visit(each, change);
  change(node);
}

void replace(zend_ast*& node, zend_ast* replacement) {
  zend_ast_destroy(std::exchange(node, replacement));
}

zend_ast*& body_of(zend_ast_decl& method) noexcept {
  return method.child[2];
}

void prepend(zend_ast_decl& method, zend_ast* statement) {
  body_of(method) = list_of(ZEND_AST_STMT_LIST, {statement, body_of(method)});
}

/// `self::$name` becomes `OwnState::current()->name`, and `static $name` a reference to that.
void use_own_static(zend_ast_decl& method, std::string_view name) {
  const auto own = [&] {
    return zend_ast_create(ZEND_AST_PROP, static_call(own_state, "current"), text(name));
  };
  visit(body_of(method), [&](zend_ast*& node) {
    const auto parts = children(node);
    if (node->kind == ZEND_AST_STATIC_PROP && text_of(parts[1]) == name)
      replace(node, own());
    else if (node->kind == ZEND_AST_STATIC && text_of(parts[0]) == name)
      replace(node, zend_ast_create(ZEND_AST_ASSIGN_REF, zend_ast_create(ZEND_AST_VAR, text(name)),
                                    own()));
  });
}

/// `Fiber::getCurrent()` becomes `OwnEventLoop::currentFiber()`.
void hide_own_fiber(zend_ast_decl& method, std::string_view /*name*/) {
  visit(body_of(method), [](zend_ast*& node) {
    if (const auto parts = children(node); node->kind == ZEND_AST_STATIC_CALL &&
                                           text_of(parts[0]) == "Fiber" &&
                                           text_of(parts[1]) == "getCurrent")
      replace(node, static_call(event_loop, "currentFiber"));
  });
}

/// Begins with `OwnEventLoop::prepare($this)`.
void prepare_driver(zend_ast_decl& constructor, std::string_view /*name*/) {
  prepend(constructor, static_call(event_loop, "prepare", {self()}));
}

/// Begins with `OwnState::claim($this)`.
void claim_object(zend_ast_decl& constructor, std::string_view /*name*/) {
  prepend(constructor, static_call(own_state, "claim", {self()}));
}

/// Begins with `OwnClients::share($this, self::class, func_get_args())`.
void share_client(zend_ast_decl& constructor, std::string_view /*name*/) {
  auto* type = text("self");
  type->attr = ZEND_NAME_NOT_FQ;
  prepend(constructor, static_call(clients, "share",
                                   {self(), zend_ast_create(ZEND_AST_CLASS_NAME, type),
                                    call_of("func_get_args")}));
}

/// Begins with `if (OwnClients::own($this) !== $this) return` the same call of that other object.
void call_own_client(zend_ast_decl& method, std::string_view /*name*/) {
  const auto own = [] { return static_call(clients, "own", {self()}); };
  auto* call = zend_ast_create(
      ZEND_AST_METHOD_CALL, own(), text(view(method.name)),
      list_of(ZEND_AST_ARG_LIST, {zend_ast_create(ZEND_AST_UNPACK, call_of("func_get_args"))}));
  auto* leave = text_of(method.child[3]) == "void"
                    ? list_of(ZEND_AST_STMT_LIST, {call, zend_ast_create(ZEND_AST_RETURN, nullptr)})
                    : zend_ast_create(ZEND_AST_RETURN, call);
  auto* is_shared = zend_ast_create_binary_op(ZEND_IS_NOT_IDENTICAL, own(), self());
  prepend(method, list_of(ZEND_AST_IF, {zend_ast_create(ZEND_AST_IF_ELEM, is_shared, leave)}));
}

/// `$this->name` becomes `OwnClients::own($this->name)`, and so does `$this->name()`.
void use_own_client(zend_ast_decl& method, std::string_view name) {
  const auto is_wanted = [&](zend_ast* node) {
    return node && (node->kind == ZEND_AST_PROP || node->kind == ZEND_AST_METHOD_CALL) &&
           text_of(children(node)[1]) == name;
  };
  visit(body_of(method), [&](zend_ast*& node) {
    // These need the property itself.
    const bool needs_place = node->kind == ZEND_AST_ISSET || node->kind == ZEND_AST_UNSET ||
                             node->kind == ZEND_AST_ASSIGN || node->kind == ZEND_AST_COALESCE ||
                             node->kind == ZEND_AST_ASSIGN_COALESCE;
    for (auto*& each : children(node).subspan(needs_place ? 1 : 0))
      if (is_wanted(each))
        each = static_call(clients, "own", {each});
  });
}

struct patch {
  std::string_view space;
  std::string_view type;
  /// Empty for all of them.
  std::string_view method;
  void (*apply)(zend_ast_decl& method, std::string_view name);
  std::string_view name{};
};

constexpr std::string_view symfony = R"(Symfony\Component\HttpClient)";
constexpr std::string_view symfony_internal = R"(Symfony\Component\HttpClient\Internal)";
constexpr std::string_view amp_http = R"(Amp\Http\Client\Connection)";

constexpr auto patches = std::to_array<patch>({
    {"Revolt", "EventLoop", "", use_own_static, "driver"},
    {R"(Revolt\EventLoop\Internal)", "AbstractDriver", "", hide_own_fiber},
    {R"(Revolt\EventLoop\Internal)", "AbstractDriver", "__construct", prepare_driver},
    {R"(Revolt\EventLoop\Internal)", "DriverSuspension", "", hide_own_fiber},

    {amp_http, "ConnectionLimitingPool", "__construct", share_client},
    {amp_http, "ConnectionLimitingPool", "getStream", call_own_client},

    {R"(GuzzleHttp\Promise)", "Utils", "queue", use_own_static, "queue"},
    {R"(GuzzleHttp\Handler)", "CurlMultiHandler", "__construct", share_client},
    {R"(GuzzleHttp\Handler)", "CurlMultiHandler", "__invoke", call_own_client},
    {R"(GuzzleHttp\Handler)", "CurlMultiHandler", "execute", call_own_client},
    {R"(GuzzleHttp\Handler)", "CurlMultiHandler", "tick", call_own_client},

    {symfony_internal, "CurlClientState", "__construct", share_client},
    {symfony_internal, "NativeClientState", "__construct", share_client},
    {symfony, "CurlHttpClient", "request", use_own_client, "multi"},
    {symfony, "CurlHttpClient", "stream", use_own_client, "multi"},
    {symfony, "CurlHttpClient", "request", use_own_client, "ensureState"},
    {symfony, "CurlHttpClient", "stream", use_own_client, "ensureState"},
    {symfony, "CurlHttpClient", "reset", use_own_client, "multi"},
    {symfony, "NativeHttpClient", "request", use_own_client, "multi"},
    {symfony, "NativeHttpClient", "reset", use_own_client, "multi"},
});

/// Their destructors queue callbacks and throw. They count with the namespaces inside them.
constexpr std::array spaces_with_destructors = {"Amp"sv,
                                                R"(Symfony\Component\HttpClient\Response)"sv};

bool is_method(const zend_ast* member) noexcept {
  return member && member->kind == ZEND_AST_METHOD;
}

bool needs_claim(std::string_view space, zend_ast_decl& type) noexcept {
  const auto holds_it = [&](std::string_view outer) {
    return space.starts_with(outer) && (space == outer || space[outer.size()] == '\\');
  };
  const auto is_destructor = [](zend_ast* member) {
    return is_method(member) &&
           view(reinterpret_cast<zend_ast_decl*>(member)->name) == "__destruct";
  };
  return std::ranges::any_of(spaces_with_destructors, holds_it) &&
         std::ranges::any_of(children(type.child[2]), is_destructor);
}

void apply(const patch& wanted, zend_ast_decl& type) {
  for (auto* member : children(type.child[2])) {
    if (!is_method(member))
      continue;
    auto& method = *reinterpret_cast<zend_ast_decl*>(member);
    if (!body_of(method) || (!wanted.method.empty() && view(method.name) != wanted.method))
      continue;
    const auto line = std::exchange(CG(zend_lineno), static_cast<int>(method.start_lineno));
    wanted.apply(method, wanted.name);
    CG(zend_lineno) = line;
  }
}

void patch_statements(zend_ast* statements, std::string_view space) { // NOLINT(misc-no-recursion)
  for (auto* each : children(statements)) {
    if (each && each->kind == ZEND_AST_NAMESPACE) {
      space = text_of(each->child[0]);
      if (auto* block = children(each)[1])
        patch_statements(block, space);
    } else if (each && each->kind == ZEND_AST_CLASS) {
      auto& type = *reinterpret_cast<zend_ast_decl*>(each);
      for (const auto& wanted : patches)
        if (wanted.type == view(type.name) && wanted.space == space)
          apply(wanted, type);
      if (needs_claim(space, type))
        apply({space, view(type.name), "__construct", claim_object}, type);
    }
  }
}

// Nothing in here has a destructor, so the engine may bail out through it.
void on_ast(zend_ast* script) {
  if (script)
    patch_statements(script, "");
  if (next_ast_process)
    next_ast_process(script);
}

} // namespace

void patch_libraries() {
  next_ast_process = std::exchange(zend_ast_process, on_ast);
}

} // namespace troupe::php
