/// Gives fields to the records that this thread logs, for a scope. Only the JSON format shows them,
/// so the message must make sense alone.
/// Thread: the one that made it, which must not switch fibers meanwhile.
/// Lifetime: the texts outlive it.
#pragma once

#include <cstdint>
#include <span>
#include <string_view>
#include <utility>
#include <variant>
#include <vector>

namespace troupe {

struct log_field {
  std::string_view name;
  std::variant<std::string_view, std::int64_t> value;
};

class log_fields {
public:
  explicit log_fields(std::vector<log_field> fields) noexcept
      : fields_{std::move(fields)}, outer_{std::exchange(current_, this)} {}
  log_fields(const log_fields&) = delete;
  log_fields& operator=(const log_fields&) = delete;
  ~log_fields() { current_ = outer_; }

  /// Those of a PHP error. What is empty is not known, and is left out.
  [[nodiscard]] static log_fields at(std::string_view request_id, std::string_view file = {},
                                     std::int64_t line = 0) {
    std::vector<log_field> known;
    if (!request_id.empty())
      known.push_back({"request_id", request_id});
    if (!file.empty())
      known.insert(known.end(), {{"file", file}, {"line", line}});
    return log_fields{std::move(known)};
  }

  [[nodiscard]] static std::span<const log_field> current() noexcept {
    return current_ ? current_->fields_ : std::span<const log_field>{};
  }

private:
  std::vector<log_field> fields_;
  const log_fields* outer_;

  static inline thread_local const log_fields* current_ = nullptr;
};

} // namespace troupe
