/// Troupe's log: spdlog's default logger, which every layer calls as `spdlog::info` and so on.
/// One message is one line, whatever text it quotes.
/// Thread: `start_logs` on the main thread, before any other starts.
#pragma once

#include "config/settings.hpp"

#include <string>
#include <string_view>

namespace troupe {

/// Sends the log to standard error.
void start_logs(const log_settings& config);

[[nodiscard]] bool log_is_json() noexcept;

/// Says why the program ends, whether or not the log has started.
void report_failure(std::string_view why);

/// `text` with its control characters, and whatever is not UTF-8, written as C escapes such as `\n`
/// and `\x1b`.
std::string printable(std::string_view text);

/// `text` with `[...]` in place of its middle, if it has more than `most` bytes.
std::string shortened(std::string_view text, std::size_t most);

} // namespace troupe
