// stream_select() on poll(). PHP's uses select(), which fails on descriptors past 1023, and a
// server's clients use those up. So this one stands in for it everywhere, hooked or not.

#include "php_bridge/engine/boundary.hpp"
#include "php_bridge/engine/waiting.hpp"
#include "php_bridge/hooks/categories.hpp"
#include "php_bridge/hooks/hooks.hpp"

#include <standard/file.h>

#include <array>
#include <map>
#include <vector>

namespace troupe::php {
namespace {

/// One of the three arrays.
struct stream_set {
  short asks;
  /// What select() counts as ready. A stream that is closed meanwhile is ready, too.
  short accepts;
  zval* argument = nullptr;
  /// Other fibers may change the argument during the wait.
  owned streams{};
  /// For each element, in order; -1 if it has none.
  std::vector<int> descriptors{};
};

using events_by_descriptor = std::map<int, short>;

void for_each_element(stream_set& set, auto visit) {
  if (!set.argument)
    return;
  zend_ulong index = 0;
  zend_string* name = nullptr;
  zval* element = nullptr;
  ZEND_HASH_FOREACH_KEY_VAL(Z_ARR_P(set.streams.get()), index, name, element) {
    ZVAL_DEREF(element);
    visit(index, name, element);
  }
  ZEND_HASH_FOREACH_END();
}

php_stream* stream_in(zval* element, const char* complaint = nullptr) {
  return static_cast<php_stream*>(
      zend_fetch_resource2_ex(element, complaint, php_file_le_stream(), php_file_le_pstream()));
}

void collect(stream_set& set, events_by_descriptor& asked) {
  if (set.argument)
    set.streams = owned{*set.argument};
  for_each_element(set, [&](auto /*index*/, auto* /*name*/, zval* element) {
    int descriptor = -1;
    guarded([&] {
      if (auto* stream = stream_in(element, "stream"))
        php_stream_cast(stream, PHP_STREAM_AS_FD_FOR_SELECT | PHP_STREAM_CAST_INTERNAL,
                        reinterpret_cast<void**>(&descriptor), true);
    });
    set.descriptors.push_back(descriptor);
    if (descriptor >= 0)
      asked[descriptor] = static_cast<short>(asked[descriptor] | set.asks);
  });
}

/// The elements that `is_ready` accepts, under their own keys.
owned chosen(stream_set& set, auto is_ready) {
  auto result = owned::array();
  auto descriptor = set.descriptors.begin();
  for_each_element(set, [&](zend_ulong index, zend_string* name, zval* element) {
    if (is_ready(element, *descriptor++))
      name ? result.set(view(name), owned{*element})
           : result.set(static_cast<zend_long>(index), owned{*element});
  });
  return result;
}

void give_back(const stream_set& set, owned ready) {
  if (set.argument)
    std::swap(*set.argument, *ready.get());
}

/// Bytes that PHP has read ahead count first, and then nothing else does.
zend_long select_buffered(std::span<stream_set, 3> sets) {
  auto ready = chosen(sets[0], [](zval* element, int /*descriptor*/) {
    const auto* stream = stream_in(element);
    return stream && stream->writepos > stream->readpos;
  });
  const auto count = zend_hash_num_elements(Z_ARR_P(ready.get()));
  if (count > 0) {
    give_back(sets[0], std::move(ready));
    give_back(sets[1], owned::array());
    give_back(sets[2], owned::array());
  }
  return count;
}

int wait_for_any(std::span<pollfd> wanted, instant deadline) {
  if (is_hooked(hook::streams))
    return suspending_poll(wanted, deadline);
  const auto left = std::max<std::chrono::nanoseconds>(deadline - deadline_clock::now(), 0s);
  const timespec timeout{.tv_sec = left / 1s, .tv_nsec = (left % 1s).count()};
  return ppoll(wanted.data(), wanted.size(), &timeout, nullptr);
}

/// What `stream_select()` returns, or -1.
zend_long select_descriptors(std::span<stream_set, 3> sets, const events_by_descriptor& asked,
                             instant deadline) {
  std::vector<pollfd> wanted;
  for (const auto& [descriptor, events] : asked)
    wanted.push_back({.fd = descriptor, .events = events, .revents = 0});

  events_by_descriptor ready;
  zend_long count = 0;
  for (int woken = 1; woken > 0 && count == 0;) {
    woken = wait_for_any(wanted, deadline);
    if (woken < 0)
      return -1;
    for (const auto& each : wanted)
      for (const auto& set : sets)
        if ((each.events & set.asks) && (each.revents & set.accepts)) {
          ready[each.fd] = static_cast<short>(ready[each.fd] | set.asks);
          ++count;
        }
    // poll() reports a hang-up even where select() would go on waiting.
    std::erase_if(wanted, [](const pollfd& each) { return each.revents != 0; });
  }
  for (auto& set : sets)
    give_back(set,
              chosen(set, [&](zval*, int descriptor) { return ready[descriptor] & set.asks; }));
  return count;
}

instant deadline_of(std::optional<zend_long> seconds, zend_long microseconds) {
  if (!seconds && microseconds != 0)
    zend_argument_value_error(5, "must be null when argument #4 ($seconds) is null");
  else if (seconds && (*seconds < 0 || microseconds < 0))
    zend_argument_value_error(*seconds < 0 ? 4 : 5, "must be greater than or equal to 0");
  check_exception();
  using span = std::chrono::duration<double>;
  return seconds ? deadline_after(span{std::chrono::seconds{*seconds}} +
                                  std::chrono::microseconds{microseconds})
                 : never;
}

ZEND_NAMED_FUNCTION(hooked_stream_select) {
  std::array<zval*, 3> arrays{};
  zend_long seconds = 0;
  zend_long microseconds = 0;
  bool is_endless = false;
  bool has_no_microseconds = true;
  ZEND_PARSE_PARAMETERS_START(4, 5)
    Z_PARAM_ARRAY_EX2(arrays[0], 1, 1, 0)
    Z_PARAM_ARRAY_EX2(arrays[1], 1, 1, 0)
    Z_PARAM_ARRAY_EX2(arrays[2], 1, 1, 0)
    Z_PARAM_LONG_OR_NULL(seconds, is_endless)
    Z_PARAM_OPTIONAL
    Z_PARAM_LONG_OR_NULL(microseconds, has_no_microseconds)
  ZEND_PARSE_PARAMETERS_END();

  native([&] {
    std::array sets{stream_set{POLLIN, POLLIN | POLLHUP | POLLERR | POLLNVAL, arrays[0]},
                    stream_set{POLLOUT, POLLOUT | POLLERR | POLLNVAL, arrays[1]},
                    stream_set{POLLPRI, POLLPRI | POLLNVAL, arrays[2]}};
    events_by_descriptor asked;
    for (auto& set : sets)
      collect(set, asked);
    if (asked.empty())
      raise(zend_ce_value_error, "No stream arrays were passed");
    const auto deadline =
        deadline_of(is_endless ? std::nullopt : std::optional{seconds}, microseconds);

    auto count = select_buffered(sets);
    if (count == 0)
      count = select_descriptors(sets, asked, deadline);
    if (count >= 0)
      RETURN_LONG(count);
    const int error = errno;
    if (error == ECANCELED)
      check_interruption();
    guarded([&] {
      php_error_docref(nullptr, E_WARNING, "Unable to select [%d]: %s (max_fd=%d)", error,
                       strerror(error), asked.rbegin()->first); // NOLINT(concurrency-mt-unsafe)
    });
    RETURN_FALSE;
  });
}

} // namespace

void hook_stream_select() {
  replace_function("stream_select", hooked_stream_select);
}

} // namespace troupe::php
