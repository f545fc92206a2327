#include "actors/requests/spool.hpp"

#include <doctest/doctest.h>
#include <sys/stat.h>

namespace troupe {
namespace {

std::string part_of(const spool& body, std::size_t offset, std::size_t length) {
  std::string part(length, '\0');
  part.resize(body.read(offset, part));
  return part;
}

TEST_CASE("a spool moves to a nameless file past its limit, and reads the same from both") {
  spool body{4};
  REQUIRE(body.append("abcd"));
  CHECK(body.file() == -1);
  CHECK(part_of(body, 1, 9) == "bcd");
  CHECK(part_of(body, 5, 9).empty());

  REQUIRE(body.append("e"));
  REQUIRE(body.append("fg"));
  CHECK(body.size() == 7);
  CHECK(body.memory().empty());
  CHECK(part_of(body, 1, 9) == "bcdefg");
  CHECK(part_of(body, 3, 2) == "de");
  CHECK(part_of(body, 7, 9).empty());

  struct stat status {};
  REQUIRE(fstat(body.file(), &status) == 0);
  CHECK(status.st_nlink == 0);
}

} // namespace
} // namespace troupe
