#include "php_bridge/request/log_output.hpp"

#include <spdlog/spdlog.h>

namespace troupe::php {

log_output::~log_output() {
  end_line();
  current_ = nullptr;
}

void log_output::print(std::string_view output) {
  constexpr std::size_t longest_line = 8192;
  if (!current_)
    return;
  for (const char each : output) {
    if (each != '\n')
      current_->line_ += each;
    if (each == '\n' || current_->line_.size() == longest_line)
      current_->end_line();
  }
}

void log_output::end_line() {
  if (!line_.empty())
    spdlog::info("{}: {}", title_, line_);
  line_.clear();
}

} // namespace troupe::php
