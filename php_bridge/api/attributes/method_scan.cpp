#include "php_bridge/api/attributes/method_scan.hpp"

#include "config/text.hpp"
#include "php_bridge/api/executors/attribute_reading.hpp"
#include "php_bridge/engine/syntax.hpp"

#include <map>
#include <ranges>

namespace troupe::php {
namespace {

std::string text_of(zend_ast* node) {
  return node ? std::string{view(zend_ast_get_str(node))} : "";
}

/// The namespace and the imports in force. The compiler has not seen them yet.
class name_scope {
public:
  void enter_namespace(zend_ast* name) {
    prefix_ = name ? text_of(name) + '\\' : "";
    imports_.clear();
  }

  /// `kind` is zero in a group whose elements each have their own.
  void import(const std::string& prefix, zend_ast* elements, zend_ast_attr kind) {
    for (auto* each : children(elements)) {
      if ((kind != 0 ? kind : each->attr) != ZEND_SYMBOL_CLASS)
        continue;
      const auto name = prefix + text_of(children(each)[0]);
      auto* alias = children(each)[1];
      imports_[lower_case(alias ? text_of(alias) : name.substr(name.rfind('\\') + 1))] = name;
    }
  }

  [[nodiscard]] std::string declared(std::string_view name) const {
    return prefix_ + std::string{name};
  }

  [[nodiscard]] std::string resolve(zend_ast* node) const {
    auto name = text_of(node);
    const auto form = node->attr & ~ZEND_TYPE_NULLABLE;
    if (form == ZEND_NAME_FQ)
      return name;
    const auto first = name.substr(0, name.find('\\'));
    const auto found = imports_.find(lower_case(first));
    if (form == ZEND_NAME_RELATIVE || found == imports_.end())
      return declared(name);
    return found->second + name.substr(first.size());
  }

private:
  std::string prefix_;
  std::map<std::string, std::string> imports_;
};

class scanner {
public:
  method_scan scan(zend_ast* script) && {
    // Each node with the class that it is in. A tree may be deeper than a fiber's stack.
    std::vector<std::pair<zend_ast*, const zend_ast_decl*>> pending{{script, nullptr}};
    while (!pending.empty()) {
      auto [node, owner] = pending.back();
      pending.pop_back();
      if (!node || !visit(node, owner))
        continue;
      if (node->kind == ZEND_AST_CLASS)
        owner = reinterpret_cast<zend_ast_decl*>(node);
      for (auto* each : children(node) | std::views::reverse)
        pending.emplace_back(each, owner);
    }
    return std::move(found_);
  }

private:
  /// Whether to look inside it.
  bool visit(zend_ast* node, const zend_ast_decl* owner) {
    switch (node->kind) {
    case ZEND_AST_NAMESPACE:
      names_.enter_namespace(node->child[0]);
      return true;
    case ZEND_AST_USE:
      names_.import("", node, node->attr);
      return false;
    case ZEND_AST_GROUP_USE:
      names_.import(text_of(node->child[0]) + '\\', children(node)[1], node->attr);
      return false;
    case ZEND_AST_METHOD:
      examine(*reinterpret_cast<zend_ast_decl*>(node), *owner);
      return true;
    case ZEND_AST_ATTRIBUTE:
      if (is_async(node) && !std::erase(on_methods_, node) && follows_our_rules(node))
        found_.faults.push_back({zend_ast_get_lineno(node),
                                 "#[Async]: it is not on a method. Move it to one, or give a "
                                 "closure to Executors::common()->submit()."});
      return true;
    default:
      return true;
    }
  }

  [[nodiscard]] bool is_async(zend_ast* attribute) const {
    auto* name = attribute->child[0];
    return name->kind == ZEND_AST_ZVAL && async_names.may_include(lower_case(names_.resolve(name)));
  }

  /// Winter's own attribute has rules of its own.
  [[nodiscard]] bool follows_our_rules(zend_ast* attribute) const {
    return async_names.include(lower_case(names_.resolve(attribute->child[0])));
  }

  void examine(zend_ast_decl& method, const zend_ast_decl& owner) {
    if (!method.child[4])
      return;
    std::vector<zend_ast*> marks;
    for (auto* group : children(method.child[4]))
      for (auto* attribute : children(group))
        if (is_async(attribute))
          marks.push_back(attribute);
    if (marks.empty())
      return;
    on_methods_.insert(on_methods_.end(), marks.begin(), marks.end());

    const auto problems = problems_of(method, marks);
    const auto subject = (owner.name ? names_.declared(view(owner.name)) : "class@anonymous") +
                         "::" + std::string{view(method.name)} + "(): ";
    if (follows_our_rules(marks.front()))
      for (const auto& problem : problems)
        found_.faults.push_back({method.start_lineno, subject + problem});
    if (problems.empty())
      found_.methods.push_back({&method, !is_void(method.child[3])});
  }

  [[nodiscard]] std::vector<std::string> problems_of(const zend_ast_decl& method,
                                                     const std::vector<zend_ast*>& marks) const {
    std::vector<std::string> problems;
    if (marks.size() > 1)
      problems.emplace_back("#[Async] is repeated. Keep one.");
    const auto argument = argument_of(marks.front());
    if (argument != "executor" && argument != "queue")
      problems.emplace_back("#[Async] takes one argument, $executor. Give it an executor's name, "
                            "or nothing. For a durable job, give only queue: instead.");
    if (argument == "queue" && method.child[3] && !is_void(method.child[3]))
      problems.emplace_back("a job returns nothing to its caller. Declare \"void\".");
    if (!method.child[2])
      problems.emplace_back("the method is abstract. Put #[Async] on the implementation instead.");
    for (auto* parameter : children(method.child[0]))
      if (parameter->attr & ZEND_PARAM_REF)
        problems.push_back("parameter $" + text_of(children(parameter)[1]) +
                           " is passed by reference. An asynchronous call returns before the body "
                           "runs, so writes to it could never be observed. Return the value "
                           "instead.");
    if (method.flags & ZEND_ACC_RETURN_REFERENCE)
      problems.emplace_back("the method returns by reference. Drop the \"&\".");
    if (const auto problem = problem_with_return_type(method.child[3]); !problem.empty())
      problems.push_back(problem + R"(. Declare "void" for fire-and-forget, or )"
                                   R"("\Troupe\Concurrent\Future" and return )"
                                   "CompletableFuture::completedFuture($value).");
    return problems;
  }

  /// The name of its one argument. Empty if it has more.
  static std::string argument_of(zend_ast* attribute) {
    auto* list = children(attribute)[1];
    const auto given = list ? children(list) : std::span<zend_ast*>{};
    if (given.size() > 1)
      return "";
    return given.empty() || given[0]->kind != ZEND_AST_NAMED_ARG ? "executor"
                                                                 : text_of(given[0]->child[0]);
  }

  static bool is_void(zend_ast* type) {
    return type->attr == ZEND_NAME_NOT_FQ && lower_case(text_of(type)) == "void";
  }

  [[nodiscard]] std::string problem_with_return_type(zend_ast* type) const {
    if (!type)
      return "the method has no return type";
    if (zend_ast_is_list(type))
      return "the return type is not a single named type";
    const bool is_nullable = (type->attr & ZEND_TYPE_NULLABLE) != 0;
    std::string name;
    if (type->kind == ZEND_AST_TYPE) {
      const auto code = type->attr & ~ZEND_TYPE_NULLABLE;
      name = code == IS_STATIC ? "static" : zend_get_type_by_const(code);
    } else {
      const auto full_name = names_.resolve(type);
      if (is_void(type) || (!is_nullable && future_names.may_include(lower_case(full_name))))
        return "";
      // A `Future` that was never imported looks right, until it is spelt out.
      name = lower_case(text_of(type)) == "future" && !is_nullable ? full_name : text_of(type);
    }
    return "the return type is \"" + (is_nullable ? '?' + name : name) +
           "\", which an asynchronous call cannot produce";
  }

  name_scope names_;
  /// The attributes that `examine` has seen, and `visit` has yet to.
  std::vector<zend_ast*> on_methods_;
  method_scan found_;
};

} // namespace

method_scan scan_async_methods(zend_ast* script) {
  return scanner{}.scan(script);
}

} // namespace troupe::php
