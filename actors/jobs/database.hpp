/// One connection to SQLite, with its prepared statements. What fails throws `std::runtime_error`.
/// Thread: one at a time.
#pragma once

#include <cstdint>
#include <filesystem>
#include <functional>
#include <initializer_list>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <unordered_map>
#include <variant>

struct sqlite3;
struct sqlite3_stmt;

namespace troupe::jobs {

class database {
public:
  struct bytes {
    std::string_view content;
  };
  using parameter = std::variant<std::int64_t, std::string_view, bytes>;

  class row {
  public:
    explicit row(sqlite3_stmt* statement) noexcept : statement_{statement} {}

    [[nodiscard]] std::int64_t number(int column) const;
    [[nodiscard]] std::string text(int column) const;
    [[nodiscard]] bool is_null(int column) const;

  private:
    sqlite3_stmt* statement_;
  };

  explicit database(const std::filesystem::path& file);

  void use_write_ahead_log();

  /// Any number of statements, prepared anew.
  void execute(const char* sql);

  /// `sql` must be a constant, since its address finds its statement. Returns the rows changed.
  std::size_t run(const char* sql, std::initializer_list<parameter> parameters = {},
                  const std::function<void(const row&)>& visit = {});

  /// The first column of the first row, unless there is none or it is null.
  [[nodiscard]] std::optional<std::int64_t>
  number(const char* sql, std::initializer_list<parameter> parameters = {});

  [[nodiscard]] std::int64_t last_id() const;

private:
  struct closer {
    void operator()(sqlite3* connection) const noexcept;
    void operator()(sqlite3_stmt* statement) const noexcept;
  };

  void require(int result) const;

  std::unique_ptr<sqlite3, closer> connection_;
  std::unordered_map<const char*, std::unique_ptr<sqlite3_stmt, closer>> statements_;
};

} // namespace troupe::jobs
