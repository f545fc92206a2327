#include "daemon/cli/top.hpp"

#include "actors/core/web_client.hpp"
#include "config/text.hpp"
#include "daemon/cli/settings_path.hpp"

#include <fmt/format.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include <algorithm>
#include <iostream>
#include <thread>

namespace troupe {
namespace {

web_request request_to(const std::string& address) {
  constexpr std::string_view local = "unix:";
  web_request request{.url = "http://" + address, .may_use_proxy = false};
  if (address.starts_with(local)) {
    request.url = "http://localhost";
    request.unix_socket = address.substr(local.size());
  } else if (address.find_first_not_of("0123456789") == std::string::npos) {
    request.url = "http://127.0.0.1:" + address;
  }
  return request;
}

/// It cuts between characters.
std::string_view fitted(std::string_view line, std::size_t columns) {
  const auto end = std::ranges::find_if(
      line, [&](unsigned char byte) { return (byte & 0xc0U) != 0x80 && columns-- == 0; });
  return {line.begin(), end};
}

std::string table_from(const std::string& address, int rows) {
  try {
    auto request = request_to(address);
    request.url += fmt::format("/debug/top?format=text&limit={}", rows);
    auto answer = fetch(request, {});
    if (answer.status != 200)
      throw std::runtime_error{fmt::format("it answered {}", answer.status)};
    return std::move(answer.body);
  } catch (const std::runtime_error& failure) {
    throw std::runtime_error{"cannot ask the internal server at " + address + ": " +
                             failure.what()};
  }
}

} // namespace

int show_top(const std::filesystem::path& file, const top_command& asked) {
  auto address = asked.address;
  if (address.empty())
    address =
        load_settings_path({.file = file, .variables = process_environment(), .needs_site = false})
            .config.internal.listen;
  if (address.empty())
    throw std::runtime_error{"troupe top needs the internal server, and internal.listen is off"};

  winsize screen{};
  while (!asked.once && ioctl(STDOUT_FILENO, TIOCGWINSZ, &screen) == 0 && screen.ws_col > 0) {
    constexpr int heading_lines = 4;
    const auto table = table_from(address, std::clamp(screen.ws_row - heading_lines, 1, 1000));
    std::string page = "\x1b[H\x1b[J";
    for (std::string_view rest = table; !rest.empty();)
      page.append(fitted(take_until(rest, '\n'), screen.ws_col)).append("\n");
    std::cout << page << std::flush;
    std::this_thread::sleep_for(std::chrono::seconds{1});
  }
  std::cout << table_from(address, 1000);
  return 0;
}

} // namespace troupe
