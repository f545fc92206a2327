#include "actors/core/utf8.hpp"

#include <boost/beast/websocket/detail/utf8_checker.hpp>
#include <boost/locale/utf.hpp>

#include <utility>

namespace troupe {

bool is_utf8(std::string_view bytes) noexcept {
  return boost::beast::websocket::detail::check_utf8(bytes.data(), bytes.size());
}

std::string only_utf8(std::string_view bytes) {
  namespace utf = boost::locale::utf;
  std::string kept;
  for (const auto* start = bytes.begin(); start != bytes.end();) {
    const auto* end = start;
    // What a broken character seems to hold may be a whole one.
    if (utf::is_valid_codepoint(utf::utf_traits<char>::decode(end, bytes.end())))
      kept.append(std::exchange(start, end), end);
    else
      ++start;
  }
  return kept;
}

} // namespace troupe
