#include "daemon/rules/password_file.hpp"

#include "config/text.hpp"
#include "daemon/syntax/ascii.hpp"
#include "daemon/syntax/digests.hpp"

#include <crypt.h>

#include <fstream>
#include <memory>
#include <stdexcept>

namespace troupe {
namespace {

/// One that was cut short in a paste would lock its user out, with no word of why.
bool is_strong(std::string_view hash) {
  const auto last_part = hash.size() - hash.rfind('$') - 1;
  const bool is_whole =
      hash.starts_with("$2") ? last_part == 53
      : hash.starts_with("$6$")
          ? last_part == 86
          : (hash.starts_with("$5$") || hash.starts_with("$y$")) && last_part == 43;
  return is_whole && crypt_checksalt(std::string{hash}.c_str()) != CRYPT_SALT_INVALID;
}

} // namespace

credentials parse_basic_credentials(std::string_view header) {
  if (!ascii::equal_ignoring_case(take_until(header, ' '), "Basic"))
    return {};
  const auto text = from_base64(trimmed(header));
  const auto colon = text.find(':');
  // crypt() would stop at a NUL, and so accept more than the password.
  if (colon == std::string::npos || text.find('\0') != std::string::npos)
    return {};
  return {text.substr(0, colon), text.substr(colon + 1)};
}

password_file::password_file(const std::filesystem::path& file) {
  // To open a pipe would wait for its writer.
  std::error_code ignored;
  if (std::filesystem::exists(file, ignored) && !std::filesystem::is_regular_file(file, ignored))
    throw std::invalid_argument{"cannot read " + file.native() + ": it is not a file"};
  std::ifstream input{file};
  if (!input)
    throw std::invalid_argument{"cannot read " + file.native() + ": " +
                                std::generic_category().message(errno)};
  int number = 0;
  for (std::string text; std::getline(input, text);) {
    const auto place = file.native() + ':' + std::to_string(++number);
    auto line = trimmed(std::string_view{text}.substr(text.starts_with("\xef\xbb\xbf") ? 3 : 0));
    if (line.empty() || line.starts_with('#'))
      continue;
    const auto user = take_until(line, ':');
    const auto hash = take_until(line, ':');
    if (user.empty() || !is_strong(hash))
      throw std::invalid_argument{place + ": expected USER:HASH, with bcrypt as `htpasswd -B` "
                                          "writes it, SHA-crypt or yescrypt"};
    if (!hashes_.emplace(user, hash).second)
      throw std::invalid_argument{place + ": an earlier line has the user " + in_quotes(user)};
  }
  if (hashes_.empty())
    throw std::invalid_argument{file.native() + " has no user"};
}

bool password_file::remembers(const credentials& given) const {
  const auto digest = sha256(given.password);
  const std::scoped_lock lock{mutex_};
  const auto found = accepted_.find(given.user);
  return found != accepted_.end() && is_same_secret(found->second, digest);
}

bool password_file::verify(const credentials& given) const {
  // An unknown user takes as long, so the time does not tell who is known.
  const auto found = hashes_.find(given.user);
  const auto& hash = (found == hashes_.end() ? hashes_.begin() : found)->second;
  const auto room = std::make_unique<crypt_data>();
  const char* computed = crypt_rn(given.password.c_str(), hash.c_str(), room.get(), sizeof *room);
  if (!computed || !is_same_secret(computed, hash) || found == hashes_.end())
    return false;
  const std::scoped_lock lock{mutex_};
  accepted_[given.user] = sha256(given.password);
  return true;
}

} // namespace troupe
