/// Finds wrong #[Async] signatures in source text, which is parsed and never run. It names no
/// Zend type.
/// Thread: the main one, after `embed` and with no worker.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

namespace troupe::php {

struct source_fault {
  std::uint32_t line;
  /// `Subject: problem. Advice.`
  std::string message;
};

/// A syntax error is a fault too, if the text might have the attribute.
[[nodiscard]] std::vector<source_fault> check_source(const std::string& text);

} // namespace troupe::php
