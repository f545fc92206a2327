#include "actors/tracing/statement.hpp"

#include <doctest/doctest.h>

#include <random>
#include <vector>

using troupe::tracing::operation_of;
using troupe::tracing::without_values;
using enum troupe::tracing::dialect;

TEST_CASE("a statement keeps its names and placeholders, and loses its literals") {
  CHECK(without_values("SELECT a1, 'it''s', 1.5e-3, 0xFF FROM `t 2` WHERE b = :b", mysql) ==
        "SELECT a1, ?, ?, ? FROM `t 2` WHERE b = :b");
  CHECK(without_values("SELECT $1, $$a$$, $x$ $$ $x$, ARRAY['a']", postgresql) ==
        "SELECT $1, ?, ?, ARRAY[?]");
  CHECK(without_values("SELECT [it's], 'a'", sqlite) == "SELECT [it's], ?");
}

TEST_CASE("double quotes are a name only where the database would surely take them so") {
  CHECK(without_values(R"(SELECT "a")", postgresql) == R"(SELECT "a")");
  CHECK(without_values(R"(SELECT "a")", mysql) == "SELECT ?");
  CHECK(without_values(R"(FROM "t" WHERE "t"."a" = "x" AND "b" = 1)", sqlite) ==
        R"(FROM "t" WHERE "t"."a" = ? AND "b" = ?)");
  CHECK(without_values(R"(a BETWEEN "x" AND "y")", sqlite) == "a BETWEEN ? AND ?");
}

TEST_CASE("a quote that the server's mode might escape ends the statement") {
  CHECK(without_values(R"(SELECT 'a\', 'b' FROM t)", mysql) == "SELECT ?");
  CHECK(without_values(R"(SELECT 'a\', 'b' FROM t)", sqlite) == "SELECT ?, ? FROM t");
}

TEST_CASE("the operation is the first word outside comments") {
  CHECK(operation_of(without_values("/* who */ (select 1)", mysql)) == "SELECT");
  CHECK(operation_of("").empty());
}

TEST_CASE("no literal or comment survives, whatever is in it and around it") {
  std::mt19937 numbers{1}; // NOLINT(*-seed): a failure must repeat
  const auto any_of = [&](const std::vector<std::string>& all) {
    return all[numbers() % all.size()];
  };
  for (const auto of : {mysql, postgresql, sqlite}) {
    std::vector<std::string> inside{"secret", "''", "\"", "`", "--", "/*",
                                    "*/",     "#",  "$$", "[", "\n", "\\\\"};
    std::vector<std::string> between{
        ", ", " = ", " AND a ", " 4242 ", " /* it's secret */ ", " -- it's secret\n"};
    if (of == mysql) {
      inside.emplace_back("\\'");
      between.insert(between.end(),
                     {" # it's secret\n", " `it's` ", " \"it's secret\" ", " 1--1 "});
    } else if (of == postgresql) {
      inside.emplace_back("\\");
      between.insert(between.end(), {" $a$ it's secret $a$ ", " \"it's\" ",
                                     " /* /* */ it's secret */ ", " -- a\r", " E'\\' secret' "});
    } else {
      inside.emplace_back("\\");
      between.insert(between.end(), {" [it's] ", " `it's` ", " = \"it's secret\", "});
    }
    for (int round = 0; round < 2000; ++round) {
      std::string sql = "SELECT ";
      for (int literal = 0; literal < 4; ++literal)
        sql += any_of(between) + '\'' + any_of(inside) + any_of(inside) + "secret" +
               any_of(inside) + '\'';
      const auto masked = without_values(sql, of);
      CAPTURE(sql);
      REQUIRE(masked.find("secret") == std::string::npos);
      REQUIRE(masked.find("42") == std::string::npos);
    }
  }
}
