#include "daemon/cli/top.hpp"

#include "actors/core/web_client.hpp"
#include "config/load.hpp"
#include "config/text.hpp"

#include <fmt/format.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include <algorithm>
#include <iostream>
#include <thread>

namespace troupe {
namespace {

std::string table_from(const std::string& address, int rows) {
  try {
    auto answer =
        fetch({.url = fmt::format("http://{}/debug/top?format=text&limit={}", address, rows),
               .may_use_proxy = false},
              {});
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
    address = load_settings({.file = file, .variables = process_environment(), .needs_site = false})
                  .config.internal.listen;
  if (address.empty())
    throw std::runtime_error{"troupe top needs the internal server, and internal.listen is off"};

  winsize screen{};
  while (!asked.once && ioctl(STDOUT_FILENO, TIOCGWINSZ, &screen) == 0 && screen.ws_col > 0) {
    constexpr int heading_lines = 4;
    const auto table = table_from(address, std::clamp(screen.ws_row - heading_lines, 1, 1000));
    std::string page = "\x1b[H\x1b[J";
    for (std::string_view rest = table; !rest.empty();)
      page.append(take_until(rest, '\n').substr(0, screen.ws_col)).append("\n");
    std::cout << page << std::flush;
    std::this_thread::sleep_for(std::chrono::seconds{1});
  }
  std::cout << table_from(address, 1000);
  return 0;
}

} // namespace troupe
