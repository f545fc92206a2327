#include "daemon/system/logs.hpp"

#include <doctest/doctest.h>

using namespace troupe;
using namespace std::string_view_literals;

TEST_CASE("nothing in a message can end its line or drive a terminal") {
  CHECK(printable("a\r\nb\tc") == R"(a\r\nb\tc)");
  CHECK(printable("\x1b[2J\0\x7f"sv) == R"(\x1b[2J\x00\x7f)");
  CHECK(printable("\u0085\u2028") == R"(\xc2\x85\xe2\x80\xa8)");
}

TEST_CASE("what is not UTF-8 is escaped, and costs its neighbours nothing") {
  CHECK(printable("cut \xc2") == R"(cut \xc2)");
  CHECK(printable("\xe6\x97é\xff!") == R"(\xe6\x97é\xff!)");
  CHECK(printable("\xc0\x8a \xed\xa0\x80 \xef\xbf\xbf") == R"(\xc0\x8a \xed\xa0\x80 \xef\xbf\xbf)");
}

TEST_CASE("a long text keeps both of its ends") {
  CHECK(shortened("abcdefgh", 8) == "abcdefgh");
  CHECK(shortened("abcdefgh", 4) == "ab[...]gh");
}

TEST_CASE("ordinary text is logged as it is") {
  for (const std::string_view text : {"", R"(OxPHP\Shared {} 100%)", "café £5 — 日本"})
    CHECK(printable(text) == text);
}
