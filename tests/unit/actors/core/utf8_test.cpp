#include "actors/core/utf8.hpp"

#include <doctest/doctest.h>

namespace troupe {

TEST_CASE("only_utf8 keeps every whole character, also just after a broken one") {
  CHECK(only_utf8("aé€😀") == "aé€😀");
  CHECK(only_utf8("a\xC3z") == "az");
  CHECK(only_utf8("\xE2\x82é") == "é");
  CHECK(only_utf8("a\xF0\x9F") == "a");
  CHECK(only_utf8("\xC0\x80\xED\xA0\x80\xFF").empty());
}

} // namespace troupe
