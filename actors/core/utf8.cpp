#include "actors/core/utf8.hpp"

#include <boost/beast/websocket/detail/utf8_checker.hpp>
#include <boost/locale/encoding_utf.hpp>

namespace troupe {

bool is_utf8(std::string_view bytes) noexcept {
  return boost::beast::websocket::detail::check_utf8(bytes.data(), bytes.size());
}

std::string only_utf8(std::string_view bytes) {
  return boost::locale::conv::utf_to_utf<char>(bytes.data(), bytes.data() + bytes.size());
}

} // namespace troupe
