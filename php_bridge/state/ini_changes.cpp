#include "php_bridge/state/ini_changes.hpp"

#include "php_bridge/engine/boundary.hpp"

#include <algorithm>

namespace troupe::php {
namespace {

struct original {
  zend_ini_entry* entry;
  zend_string* value;
  std::uint8_t modifiable;
};

thread_local std::vector<original> before_base;

void for_each_entry(HashTable* changed, auto visit) {
  void* each = nullptr;
  ZEND_HASH_FOREACH_PTR(changed, each) {
    visit(*static_cast<zend_ini_entry*>(each));
  }
  ZEND_HASH_FOREACH_END();
}

void free_table(HashTable*& table) {
  zend_hash_destroy(table);
  FREE_HASHTABLE(table);
  table = nullptr;
}

void commit_base() {
  for_each_entry(EG(modified_ini_directives), [](zend_ini_entry& entry) {
    if (std::ranges::find(before_base, &entry, &original::entry) == before_base.end())
      before_base.push_back({&entry, entry.orig_value, entry.orig_modifiable});
    else if (entry.orig_value != entry.value)
      zend_string_release(entry.orig_value);
    entry.modified = false;
    entry.orig_value = nullptr;
  });
  free_table(EG(modified_ini_directives));
}

void apply(zend_ini_entry& entry, zend_string* value) {
  if (std::exchange(entry.value, value) == value || !entry.on_modify)
    return;
  // The session's globals are swapped whole, and its handlers refuse while one is open.
  if (view(entry.name).starts_with("session."))
    return;
  // This is swapped too, and its handler would undo a later `mb_substitute_character()`.
  if (view(entry.name) == "mbstring.substitute_character")
    return;
  // The engine keeps the level with each fiber, and this code runs outside the one that owns it.
  if (view(entry.name) == "error_reporting")
    return;
  // At this stage, handlers take any value and do no more than store it.
  std::ignore = survives([&] {
    entry.on_modify(&entry, value, entry.mh_arg1, entry.mh_arg2, entry.mh_arg3,
                    ZEND_INI_STAGE_DEACTIVATE);
  });
}

} // namespace

void ini_changes::enter() {
  if (EG(modified_ini_directives))
    commit_base();
  if (!changed_)
    return;
  auto next = values_.begin();
  for_each_entry(changed_, [&](zend_ini_entry& entry) {
    entry.orig_value = entry.value;
    entry.orig_modifiable = entry.modifiable;
    entry.modified = true;
    apply(entry, *next ? *next : entry.value);
    ++next;
  });
  EG(modified_ini_directives) = std::exchange(changed_, nullptr);
}

void ini_changes::leave() {
  changed_ = std::exchange(EG(modified_ini_directives), nullptr);
  if (!changed_)
    return;
  values_.clear();
  for_each_entry(changed_, [&](zend_ini_entry& entry) {
    // `@` lists `error_reporting` as changed, with no value of its own.
    values_.push_back(entry.value == entry.orig_value ? nullptr : entry.value);
    apply(entry, std::exchange(entry.orig_value, nullptr));
    entry.modified = false;
  });
}

void ini_changes::make_default() {
  if (EG(modified_ini_directives))
    commit_base();
}

void ini_changes::restore_base() {
  if (before_base.empty())
    return;
  if (EG(modified_ini_directives))
    commit_base();
  ALLOC_HASHTABLE(EG(modified_ini_directives));
  zend_hash_init(EG(modified_ini_directives), 8, nullptr, nullptr, false);
  for (const auto& [entry, value, modifiable] : std::exchange(before_base, {})) {
    entry->orig_value = value;
    entry->orig_modifiable = modifiable;
    entry->modified = true;
    zend_hash_add_ptr(EG(modified_ini_directives), entry->name, entry);
  }
}

} // namespace troupe::php
