/// The users of a `basic_auth` rule, as `htpasswd` writes them.
/// Thread: any.
#pragma once

#include <filesystem>
#include <map>
#include <mutex>
#include <string>
#include <string_view>

namespace troupe {

struct credentials {
  std::string user;
  std::string password;
};

/// From an `Authorization` header. The user is empty if it has none.
[[nodiscard]] credentials parse_basic_credentials(std::string_view header);

class password_file {
public:
  /// Throws `std::invalid_argument`, naming the line.
  explicit password_file(const std::filesystem::path& file);

  /// Whether `verify` has accepted just these before. It is quick.
  [[nodiscard]] bool remembers(const credentials& given) const;

  /// It is slow on purpose, so it is not for an I/O thread.
  [[nodiscard]] bool verify(const credentials& given) const;

private:
  std::map<std::string, std::string> hashes_;
  mutable std::mutex mutex_;
  /// By user: a quick digest of the password.
  mutable std::map<std::string, std::string> accepted_;
};

} // namespace troupe
