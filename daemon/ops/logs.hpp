/// Troupe's log: spdlog's default logger, which every layer calls as `spdlog::info` and so on.
/// One message is one line, whatever text it quotes.
/// Thread: `start_logs` on the main thread, before any other starts.
#pragma once

#include <string>
#include <string_view>

namespace troupe {

/// Sends the log to standard error, from `level` up.
void start_logs(const std::string& level);

/// `text` with its control characters written as C escapes, such as `\n` and `\x1b`.
std::string printable(std::string_view text);

} // namespace troupe
