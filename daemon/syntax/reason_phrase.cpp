#include "daemon/syntax/reason_phrase.hpp"

// Beast's header uses this without including it.
#include <ostream>

#include <boost/beast/http/status.hpp>

namespace troupe {

namespace http = boost::beast::http;

std::string_view reason_phrase(int status) {
  if (status == 529)
    return "Site is overloaded";
  if (status == 103)
    return "Early Hints";
  const auto known = http::int_to_status(static_cast<unsigned>(status));
  return known == http::status::unknown ? "" : http::obsolete_reason(known);
}

} // namespace troupe
