#include "daemon/syntax/query.hpp"

#include <doctest/doctest.h>

namespace troupe {

TEST_CASE("a parameter is the first with its whole name") {
  CHECK((find_parameter("ab=1&a=2=3&a=4", "a") == "2=3"));
  CHECK((find_parameter("b=1&a", "a") == ""));
  CHECK(!find_parameter("ab=1&b=a", "a").has_value());
}

} // namespace troupe
