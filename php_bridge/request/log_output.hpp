/// For its life, what the thread prints goes to the log, a line at a time.
/// Thread: a PHP thread that answers no client.
#pragma once

#include <string>
#include <string_view>

namespace troupe::php {

class log_output {
public:
  explicit log_output(std::string title) noexcept : title_{std::move(title)} { current_ = this; }
  log_output(const log_output&) = delete;
  log_output& operator=(const log_output&) = delete;
  ~log_output();

  /// It does nothing on a thread that has none.
  static void print(std::string_view output);

private:
  void end_line();

  std::string title_;
  std::string line_;

  static inline thread_local log_output* current_ = nullptr;
};

} // namespace troupe::php
