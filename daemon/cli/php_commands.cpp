#include "daemon/cli/php_commands.hpp"

#include "php_bridge/embed/embed.hpp"

#include <unistd.h>

#include <csignal>
#include <system_error>
#include <vector>

namespace troupe {
namespace {

[[noreturn]] void become(std::vector<std::string> command, std::span<char*> more) {
  std::vector<char*> words;
  for (auto& each : command)
    words.push_back(each.data());
  words.insert(words.end(), more.begin(), more.end());
  words.push_back(nullptr);
  execvp(words.front(), words.data());
  throw std::system_error{errno, std::generic_category(), "cannot run " + command.front()};
}

} // namespace

void become_php(std::span<char*> words) {
  become({php::program("php")}, words);
}

void become_extension_builder(const std::string& source, std::span<char*> configure_options) {
  std::signal(SIGPIPE, SIG_DFL);
  become({"bash", "-c", R"(cd "$2" && "$1/phpize" && ./configure --with-php-config="$1/php-config" "${@:3}" && make install)",
          "troupe extension", php::program("php").parent_path(), source},
         configure_options);
}

} // namespace troupe
