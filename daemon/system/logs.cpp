#include "daemon/system/logs.hpp"

#include "actors/core/log_fields.hpp"

#include <boost/locale/utf.hpp>
#include <nlohmann/json.hpp>
#include <spdlog/fmt/chrono.h>
#include <spdlog/sinks/stdout_sinks.h>
#include <spdlog/spdlog.h>
#include <sys/stat.h>
#include <systemd/sd-daemon.h>
#include <unistd.h>

#include <array>
#include <cstdlib>
#include <iostream>
#include <memory>

namespace troupe {
namespace {

using record = spdlog::details::log_msg;

/// The journal's default `LineMax`. It would take the rest of a longer line for another record.
constexpr std::size_t longest_journal_line = std::size_t{48} * 1024;

/// By spdlog's levels.
constexpr std::array journal_priorities{SD_DEBUG, SD_DEBUG, SD_INFO, SD_WARNING, SD_ERR, SD_CRIT};

bool json_was_chosen = false;

/// The variable alone does not tell, since a program that redirects our output passes it on.
bool stderr_is_journal() {
  const char* stream = std::getenv("JOURNAL_STREAM");
  struct stat status {};
  return stream != nullptr && fstat(STDERR_FILENO, &status) == 0 &&
         stream == fmt::format("{}:{}", status.st_dev, status.st_ino);
}

std::string time_of(const record& entry) {
  using namespace std::chrono_literals;
  return fmt::format("{:%FT%T}.{:03}Z", fmt::gmtime(spdlog::log_clock::to_time_t(entry.time)),
                     entry.time.time_since_epoch() % 1s / 1ms);
}

std::string level_of(const record& entry) {
  return fmt::to_string(spdlog::level::to_string_view(entry.level));
}

/// `most` bounds each text in the record.
std::string as_text(const record& entry, std::size_t most) {
  return printable(shortened({entry.payload.data(), entry.payload.size()}, most));
}

std::string as_json(const record& entry, std::size_t most) {
  using json = nlohmann::ordered_json;
  json object{{"time", time_of(entry)},
              {"level", level_of(entry)},
              {"message", shortened({entry.payload.data(), entry.payload.size()}, most)}};
  for (const auto& [name, value] : log_fields::current()) {
    const auto* text = std::get_if<std::string_view>(&value);
    object[std::string{name}] =
        text ? json(shortened(*text, most)) : json(std::get<std::int64_t>(value));
  }
  return object.dump(-1, ' ', /*ensure_ascii=*/true, json::error_handler_t::replace);
}

class line_formatter final : public spdlog::formatter {
public:
  void format(const record& entry, spdlog::memory_buf_t& line) override {
    if (to_journal_)
      line.append(for_journal(entry));
    else if (json_was_chosen)
      line.append(as_json(entry, std::string::npos));
    else
      line.append(time_of(entry) + ' ' + level_of(entry) + ' ' + as_text(entry, std::string::npos));
    line.push_back('\n');
  }

  [[nodiscard]] std::unique_ptr<formatter> clone() const override {
    return std::make_unique<line_formatter>();
  }

private:
  static std::string for_journal(const record& entry) {
    const auto render = json_was_chosen ? as_json : as_text;
    for (auto most = longest_journal_line;; most /= 2)
      if (auto line = journal_priorities.at(entry.level) + render(entry, most);
          line.size() < longest_journal_line)
        return line;
  }

  bool to_journal_ = stderr_is_journal();
};

/// Some readers split lines at the C1 controls and at Unicode's separators, and `journalctl` hides
/// a message that has a noncharacter.
bool is_printable(char32_t character) {
  const auto within = [&](char32_t first, char32_t last) {
    return character >= first && character <= last;
  };
  return (within(0x20, 0x7e) || within(0xa0, 0x10ffff)) && !within(0x2028, 0x2029) &&
         !within(0xfdd0, 0xfdef) && (character & 0xfffeU) != 0xfffe;
}

std::string escape(unsigned char byte) {
  switch (byte) {
  case '\n':
    return "\\n";
  case '\r':
    return "\\r";
  case '\t':
    return "\\t";
  default:
    return fmt::format("\\x{:02x}", byte);
  }
}

} // namespace

std::string printable(std::string_view text) {
  std::string result;
  result.reserve(text.size());
  for (const auto* next = text.begin(); next != text.end();) {
    const auto* start = next;
    if (is_printable(boost::locale::utf::utf_traits<char>::decode(next, text.end()))) {
      result.append(start, next);
    } else {
      result += escape(*start);
      next = start + 1;
    }
  }
  return result;
}

std::string shortened(std::string_view text, std::size_t most) {
  if (text.size() <= most)
    return std::string{text};
  return fmt::format("{}[...]{}", text.substr(0, most / 2), text.substr(text.size() - most / 2));
}

void start_logs(const log_settings& config) {
  json_was_chosen = config.format == "json";
  auto logger =
      std::make_shared<spdlog::logger>("troupe", std::make_shared<spdlog::sinks::stderr_sink_mt>());
  logger->set_formatter(std::make_unique<line_formatter>());
  logger->set_level(spdlog::level::from_str(config.level));
  spdlog::set_default_logger(std::move(logger));
}

bool log_is_json() noexcept {
  return json_was_chosen;
}

void report_failure(std::string_view why) {
  if (json_was_chosen)
    spdlog::error("{}", why);
  else
    std::cerr << (stderr_is_journal() ? SD_ERR : "") << "troupe: " << printable(why) << '\n';
}

} // namespace troupe
