/// The commands that put one of PHP's own programs in Troupe's place. Each ends in `exec`, or
/// throws one line for the operator.
/// Thread: the main one.
#pragma once

#include <span>
#include <string>

namespace troupe {

/// `troupe php`. The words are PHP's, but for a `--config FILE` or `--site NAME` at their start.
[[noreturn]] void become_php(std::span<char*> words);

/// `troupe extension`.
[[noreturn]] void become_extension_builder(const std::string& source,
                                           std::span<char*> configure_options);

} // namespace troupe
