/// A request's path as the rules see it, and the other names that a guard must know it by.
/// Thread: one at a time.
/// Lifetime: the router outlives it.
#pragma once

#include "daemon/files/router.hpp"
#include "daemon/rules/pattern.hpp"

#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace troupe {

class ruled_path {
public:
  ruled_path(std::string_view encoded, const router& files);

  [[nodiscard]] bool is_malformed() const noexcept { return is_malformed_; }
  [[nodiscard]] const std::string& decoded() const noexcept { return decoded_; }
  [[nodiscard]] bool exists() const { return files_->exists(decoded_); }

  /// Whether `wanted` matches what an application may take the path for, or a name of its file.
  /// `glob` is the pattern's text, unless that is a regular expression.
  [[nodiscard]] bool has_alias(const pattern& wanted, std::string_view glob,
                               pattern::captures* groups);

  /// The same for the root's index, which `has_alias` leaves out: every missing path leads there,
  /// even one that a later rule is going to take.
  [[nodiscard]] bool falls_to(const pattern& wanted, std::string_view glob);

private:
  [[nodiscard]] const route& found();
  [[nodiscard]] bool leads_to_root_index();

  std::string decoded_;
  bool is_malformed_;
  bool starts_like_host_;
  const router* files_;
  std::optional<route> found_;
};

} // namespace troupe
