#include "php_bridge/transfer/code_import.hpp"

#include "actors/locks/in_use.hpp"
#include "php_bridge/engine/context.hpp"
#include "php_bridge/engine/waiting.hpp"
#include "php_bridge/state/private_state.hpp"
#include "php_bridge/transfer/class_log.hpp"
#include "php_bridge/transfer/edits.hpp"
#include "php_bridge/transfer/imported_constants.hpp"
#include "php_bridge/transfer/units.hpp"
#include "php_bridge/winter/winter_aliases.hpp"

#include <algorithm>
#include <ranges>
#include <unordered_set>

namespace troupe::php {
namespace {

/// Each classic request begins a chain. To forget one, or a run, only costs reading it again.
constexpr std::size_t most_chains = 4096;
constexpr std::size_t most_imported_runs = 16384;

enum class condition : std::uint8_t {
  fresh,
  in_use,
  /// An import stopped halfway, or a file was edited.
  unusable,
};

struct imported_code {
  condition state = condition::fresh;
  bool bootstrapped = false;
  bool has_own_winter = false;
  /// How many segments of each chain are here.
  std::unordered_map<std::uint64_t, std::size_t> chains;
  std::unordered_set<std::uint64_t> runs;
  std::unordered_map<std::string, class_entry> classes;
  std::vector<const class_entry*> classes_in_order;
  std::vector<std::string> autoloaders;
  in_use importing;
};

thread_local imported_code here;

using segments = std::vector<const manifest*>;

/// The runs that this thread has yet to take in.
auto new_runs(const manifest& segment) {
  return segment.symbols |
         std::views::filter([](const auto& each) { return !here.runs.contains(each->id); });
}

[[noreturn]] void clash(const std::string& symbol, const source& wanted, std::string_view held) {
  if (held == wanted.path)
    throw code_clash{wanted.path + " has changed, and this thread has another version of " +
                     symbol};
  throw code_clash{symbol + " is declared in " + wanted.path + ", but this thread has it from " +
                   std::string{held}};
}

/// False if the thread has no function of that name.
bool has(const function_entry& wanted) {
  const auto* held = find_in<zend_op_array>(EG(function_table), wanted.key);
  if (held && tag_of(*held) != code_tag{wanted.code->version, wanted.ordinal})
    clash("function " + std::string{view(held->function_name)} + "()", *wanted.code,
          view(held->filename));
  return held != nullptr;
}

zend_class_entry* find_declared(const class_entry& wanted) {
  auto* const held = find_in<zend_class_entry>(EG(class_table), wanted.key);
  if (!held)
    return nullptr;
  const auto code = this_class_log().source_of(*held);
  if (!code || code->version != wanted.code->version || held->info.user.line_start != wanted.line)
    clash("class " + std::string{view(held->name)}, *wanted.code, code ? code->path : "PHP");
  return held;
}

void check(const class_entry& wanted) {
  const auto found = here.classes.find(wanted.key);
  if (found == here.classes.end()) {
    find_declared(wanted);
    return;
  }
  const auto& held = found->second;
  if (held.code->version != wanted.code->version || held.line != wanted.line)
    clash("class " + wanted.key, *wanted.code, held.code->path);
}

// If one list begins the other, whatever the shorter one loads, the longer one loads too.
void check(const std::vector<autoloader>& wanted) {
  const auto [mine, theirs] =
      std::ranges::mismatch(here.autoloaders, wanted, {}, {}, &autoloader::identity);
  if (mine != here.autoloaders.end() && theirs != wanted.end())
    throw code_clash{"this thread has other autoloaders"};
}

const std::vector<autoloader>& autoloaders_of(const segments& added) noexcept {
  static const std::vector<autoloader> unchanged;
  const auto last = std::find_if(added.rbegin(), added.rend(), [](const manifest* segment) {
    return segment->autoloaders.has_value();
  });
  return last == added.rend() ? unchanged : *(*last)->autoloaders;
}

void check_for_edits(const segments& added) {
  std::unordered_set<code_version> wanted;
  const auto edited = find_edited_file([&](code_version version) {
    if (wanted.empty())
      for (const auto* segment : added)
        for (const auto& run : segment->symbols) {
          for (const auto& function : run->functions)
            wanted.insert(function.code->version);
          for (const auto& type : run->classes)
            wanted.insert(type.code->version);
        }
    return wanted.contains(version);
  });
  if (edited)
    throw code_clash{*edited + " has changed"};
}

/// Changes nothing, so that the tasks that are running here are left in peace.
void check(const segments& added) {
  for (const auto* segment : added) {
    for (const auto& run : new_runs(*segment)) {
      for (const auto& function : run->functions)
        has(function);
      for (const auto& type : run->classes)
        check(type);
    }
    for (const auto& constant : segment->constants)
      check_constant(constant);
  }
  check(autoloaders_of(added));
}

void pin(const source_ptr& code) {
  if (code->evaluated)
    return;
  this_class_log().note_source(code);
  these_units().pin(code);
  watch_for_edits(code->path, code->version);
}

void promise(const symbol_run& run) {
  for (const auto& type : run.classes)
    if (const auto [entry, is_new] = here.classes.try_emplace(type.key, type); is_new) {
      here.classes_in_order.push_back(&entry->second);
      pin(type.code);
    }
  for (const auto& function : run.functions)
    if (!has(function))
      pin(function.code);
}

/// Null outside a task.
private_state* task_state() noexcept {
  auto* const running = context::current();
  return running && running->is_task() ? private_state::current() : nullptr;
}

void run_bootstrap(const segments& added) {
  const auto& path = this_worker().common().config.async.bootstrap;
  if (path.empty())
    return;
  these_units().require(path.native());
  if (auto* const state = task_state())
    guarded([&] { state->make_default(); });
  make_process_state_default();
  here.bootstrapped = true;
  for (const auto* segment : added)
    for (const auto& run : segment->symbols)
      for (const auto& type : run->classes)
        find_declared(type);
  check(added);
}

void declare_functions(const symbol_run& run, std::vector<source_ptr>& loaded) {
  for (const auto& function : run.functions) {
    if (has(function))
      continue;
    auto& holder = these_units().load(function.code);
    loaded.push_back(function.code);
    if (!has(function))
      holder.declare_function(function.key, function.ordinal);
  }
}

void take_in(const segments& added, bool is_first) {
  for (const auto* segment : added)
    for (const auto& run : new_runs(*segment))
      promise(*run);
  if (is_first)
    run_bootstrap(added);

  std::vector<source_ptr> loaded;
  for (const auto* segment : added) {
    for (const auto& constant : segment->constants)
      import_constant(constant);
    for (const auto& run : new_runs(*segment))
      declare_functions(*run, loaded);
  }
  for (const auto& wanted = autoloaders_of(added); here.autoloaders.size() < wanted.size();) {
    const auto& next = wanted[here.autoloaders.size()];
    install(next);
    here.autoloaders.push_back(next.identity);
  }
  // Their classes may be declared by now, and then no autoload would run them.
  for (const auto& code : loaded)
    these_units().run_if_autoloaded(code);
}

std::size_t segments_here(std::uint64_t chain) noexcept {
  const auto found = here.chains.find(chain);
  return found == here.chains.end() ? 0 : found->second;
}

segments new_segments(const manifest& newest) {
  segments added;
  const auto known = segments_here(newest.chain);
  for (const auto* segment = &newest; segment && segment->length > known;
       segment = segment->earlier.get())
    added.push_back(segment);
  std::ranges::reverse(added);
  return added;
}

code_import import_exclusively(const manifest& newest) {
  const auto added = new_segments(newest);
  if (here.state == condition::unusable)
    return code_import::needs_fresh_thread;
  if (added.empty())
    return code_import::done;

  const bool is_first = std::exchange(here.state, condition::unusable) == condition::fresh;
  if (!is_first && newest.has_own_winter != here.has_own_winter)
    return code_import::needs_fresh_thread;
  here.has_own_winter = newest.has_own_winter;
  if (here.has_own_winter)
    withdraw_winter_aliases();
  try {
    check(added);
    if (added.front()->length == 1)
      check_for_edits(added);
    take_in(added, is_first);
  } catch (const code_clash&) {
    if (is_first)
      throw;
    return code_import::needs_fresh_thread;
  }
  here.state = condition::in_use;
  if (here.chains.size() >= most_chains)
    here.chains.clear();
  here.chains[newest.chain] = newest.length;
  if (here.runs.size() >= most_imported_runs)
    here.runs.clear();
  for (const auto* segment : added)
    for (const auto& run : segment->symbols)
      here.runs.insert(run->id);
  return code_import::done;
}

zend_class_entry* declare(const class_entry& wanted) {
  if (wanted.original.empty()) {
    these_units().run_if_autoloaded(wanted.code);
    if (!find_declared(wanted))
      these_units().load(wanted.code).declare_class(wanted.key, wanted.line);
    return find_declared(wanted);
  }
  auto original_key = wanted.original;
  zend_str_tolower(original_key.data(), original_key.size());
  auto* const original = find_class({wanted.original, original_key});
  if (!find_declared(wanted))
    guarded([&] {
      zend_register_class_alias_ex(wanted.key.data(), wanted.key.size(), original, false);
    });
  return original;
}

} // namespace

code_import import_code(const manifest& newest) {
  if (lacks_a_used_constant())
    return code_import::needs_fresh_thread;
  if (segments_here(newest.chain) >= newest.length)
    return code_import::done;
  const bool is_early = !here.bootstrapped;
  while (here.importing.is_in_use(&here))
    if (here.importing.wait_to_use(&here, this_coroutine(), never) == wait_end::interrupted)
      check_interruption();
  const in_use::scope mine{here.importing, &here};
  if (const auto* state = is_early && here.bootstrapped ? task_state() : nullptr)
    guarded([&] { state->inherit_again(); });
  return import_exclusively(newest);
}

zend_class_entry* declare_imported_class(std::string_view key) {
  const auto found = here.classes.find(std::string{key});
  if (found == here.classes.end())
    return nullptr;
  std::string cause;
  try {
    return declare(found->second);
  } catch (code_clash& refused) {
    cause = std::move(refused.cause);
  }
  raise(zend_ce_error, "Cannot load the task's code: " + cause);
}

const std::vector<const class_entry*>& imported_classes() noexcept {
  return here.classes_in_order;
}

} // namespace troupe::php
