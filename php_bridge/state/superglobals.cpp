#include "php_bridge/state/superglobals.hpp"

#include "php_bridge/engine/extensions.hpp"

#include <span>
#include <utility>

namespace troupe::php {
namespace {

enum slot : std::uint8_t { get, post, cookie, files, server, request_input, session };

constexpr std::array tracks{TRACK_VARS_POST, TRACK_VARS_GET, TRACK_VARS_COOKIE, TRACK_VARS_SERVER,
                            TRACK_VARS_FILES};

/// `$_ENV`, and then the others in the order of `slot`.
std::array<zend_string*, superglobals::count + 1> all_names;
constexpr auto names = std::span{all_names}.subspan<1>();

zend_auto_global& auto_global(slot which) {
  return *static_cast<zend_auto_global*>(zend_hash_find_ptr(CG(auto_globals), names[which]));
}

void create(slot which) {
  auto_global(which).auto_global_callback(names[which]);
}

/// Where each name was last found. A fiber looks them all up several times, and they seldom move.
struct last_place {
  std::uint32_t index = 0;
  const zend_string* key = nullptr;
};
thread_local std::array<last_place, all_names.size()> last_places;

[[gnu::noinline]] zval* look_up(zend_string* name, last_place& last) noexcept {
  auto& table = EG(symbol_table);
  auto* const live = zend_hash_find_known_hash(&table, name);
  if (const auto* found = reinterpret_cast<Bucket*>(live))
    last = {static_cast<std::uint32_t>(found - table.arData), found->key};
  return live;
}

/// `name` is an element of `all_names`. Null if there is no such variable.
inline zval* find_symbol(zend_string* const& name,
                         const HashTable& table = EG(symbol_table)) noexcept {
  auto& last = last_places[&name - all_names.data()];
  if (last.index < table.nNumUsed) {
    if (auto& found = table.arData[last.index];
        found.key == last.key && found.h == ZSTR_H(name) && !Z_ISUNDEF(found.val))
      return &found.val;
  }
  return look_up(name, last);
}

inline void swap_symbol(zend_string* const& name, zval& held, HashTable& table = EG(symbol_table)) {
  auto* live = find_symbol(name, table);
  if (!live) {
    if (!Z_ISUNDEF(held))
      zend_hash_add_new(&table, name, &held);
    ZVAL_UNDEF(&held);
    return;
  }
  zval incoming = held;
  ZVAL_COPY_VALUE(&held, live);
  if (Z_ISUNDEF(incoming)) {
    ZVAL_NULL(live);
    zend_hash_del(&table, name);
  } else {
    ZVAL_COPY_VALUE(live, &incoming);
  }
}

/// Like a swap, after which the variable is given a copy of what it had.
void set_symbol_aside(zend_string* const& name, zval& held, HashTable& table) {
  if (auto* live = find_symbol(name, table)) {
    ZVAL_COPY_VALUE(&held, live);
    ZVAL_COPY_DEREF(live, &held);
  } else if (name != names[session]) {
    ZVAL_EMPTY_ARRAY(&held);
    swap_symbol(name, held);
  }
}

void drop(zval& variable) {
  zval held = variable;
  ZVAL_EMPTY_ARRAY(&variable);
  if (Z_REFCOUNTED(held))
    zval_ptr_dtor(&held);
}

} // namespace

superglobals::superglobals() noexcept {
  // With a value on both sides, a swap leaves the symbol table's shape alone.
  for (const auto which : {get, post, cookie, files})
    ZVAL_EMPTY_ARRAY(&symbols_[which]);
}

void superglobals::prepare() {
  std::size_t index = 0;
  for (const std::string_view name :
       {"_ENV", "_GET", "_POST", "_COOKIE", "_FILES", "_SERVER", "_REQUEST", "_SESSION"})
    all_names[index++] = zend_string_init_interned(name.data(), name.size(), true);
}

void superglobals::swap() {
  auto& table = EG(symbol_table);
  for (std::size_t index = 0; index < count; ++index)
    swap_symbol(names[index], symbols_[index], table);
  for (const auto index : tracks)
    std::swap(tracked_[index], PG(http_globals)[index]);
  auto& filter = filter_state();
  std::swap(filtered_[0], filter.get_array);
  std::swap(filtered_[1], filter.post_array);
  std::swap(filtered_[2], filter.cookie_array);
  std::swap(filtered_[3], filter.server_array);
}

void superglobals::build() {
  for (const auto which : {get, post, cookie, files})
    create(which);
  catch_up();
}

void superglobals::catch_up() {
  if (Z_ISUNDEF(PG(http_globals)[TRACK_VARS_FILES]) || Z_ISUNDEF(PG(http_globals)[TRACK_VARS_GET]))
    return;
  if (Z_ISUNDEF(PG(http_globals)[TRACK_VARS_SERVER]) && !auto_global(server).armed)
    create(server);
  if (!auto_global(request_input).armed && !find_symbol(names[request_input]))
    create(request_input);
}

void superglobals::release() {
  for (const auto& name : names)
    if (auto* live = find_symbol(name))
      drop(*live);
  for (const auto index : tracks)
    drop(PG(http_globals)[index]);
  shut_down_filter();
}

inherited_superglobals::inherited_superglobals(extent which) noexcept {
  if (which != none)
    names_ = which == environment ? std::span{all_names}.first(1) : std::span{all_names}.subspan(1);
}

void inherited_superglobals::prepare() const {
  // Such a thread has only one engine request.
  thread_local std::size_t prepared = 0;
  if (prepared >= names_.size())
    return;
  prepared = names_.size();
  for (auto* name : names_)
    zend_is_auto_global(name);
  superglobals::catch_up();
}

void inherited_superglobals::swap() {
  auto& table = EG(symbol_table);
  auto* held = symbols_.data();
  if (std::exchange(has_begun_, true))
    for (const auto& name : names_)
      swap_symbol(name, *held++, table);
  else
    for (const auto& name : names_)
      set_symbol_aside(name, *held++, table);
}

void inherited_superglobals::inherit() const {
  for (std::size_t index = 0; index < names_.size(); ++index) {
    if (Z_ISUNDEF(symbols_[index]))
      continue;
    zval copy;
    ZVAL_COPY_DEREF(&copy, const_cast<zval*>(&symbols_[index]));
    swap_symbol(names_[index], copy);
    drop(copy);
  }
}

void inherited_superglobals::release() const {
  const auto& table = EG(symbol_table);
  for (const auto& name : names_)
    if (auto* live = find_symbol(name, table))
      drop(*live);
}

} // namespace troupe::php
