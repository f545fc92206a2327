#include "daemon/cli/init.hpp"

#include "config/starter.hpp"
#include "daemon/syntax/ascii.hpp"
#include "daemon/system/logs.hpp"

#include <csignal>
#include <cstdio>
#include <iostream>
#include <system_error>
#include <vector>

namespace troupe {
namespace {

namespace fs = std::filesystem;

struct new_file {
  fs::path path;
  std::string text;
};

/// A link that leads nowhere takes its name too.
bool is_taken(const fs::path& path) {
  return fs::exists(fs::symlink_status(path));
}

void write_all_or_none(const std::vector<new_file>& files) {
  // A limit on the size of files must fail the write, and not end the process.
  std::signal(SIGXFSZ, SIG_IGN);
  std::vector<fs::path> made;
  for (const auto& [path, text] : files) {
    if (auto* const file = std::fopen(path.c_str(), "wx")) {
      made.push_back(path);
      const bool is_whole = std::fwrite(text.data(), text.size(), 1, file) == 1;
      if (std::fclose(file) == 0 && is_whole)
        continue;
    }
    const int cause = errno;
    for (const auto& each : made)
      fs::remove(each);
    throw std::system_error{cause, std::generic_category(), "cannot write " + path.native()};
  }
}

bool is_worker_script(const application& app, const fs::path& file) {
  return app.text_of(file).find("Troupe\\Adapters") != std::string::npos;
}

/// The application may have a `worker.php` for another purpose.
fs::path place_for_worker_script(const application& app) {
  const fs::path root = app.document_root;
  const auto usual = root / "worker.php";
  const bool is_free = !is_taken(app.directory / usual) || is_worker_script(app, usual);
  return is_free ? usual : root / "troupe-worker.php";
}

std::string shell_word(const std::string& text) {
  if (ascii::is_word(text, "/._-"))
    return text;
  std::string quoted = "'";
  for (const char each : text)
    quoted += each == '\'' ? "'\\''" : std::string{each};
  return quoted + '\'';
}

void print_next_steps(const application& app) {
  std::cout << "\nNext:\n";
  if (!fs::equivalent(app.directory, "."))
    std::cout << "  cd " << printable(shell_word(fs::absolute(app.directory))) << '\n';
  if (app.lacks_dependencies())
    std::cout << "  composer install  # the dependencies are not installed\n";
  if (app.is == application::kind::laravel && !app.has(".env") && app.has(".env.example"))
    std::cout << "  cp .env.example .env && troupe php artisan key:generate\n";
  std::cout << "  troupe serve      # then open http://127.0.0.1:8080\n";
}

} // namespace

int init(const fs::path& directory) {
  const auto app = recognise_application(directory);
  const auto in_project = [&](const fs::path& path) {
    return directory == "." ? path : directory / path;
  };
  const auto settings_file = in_project(usual_settings_file);
  if (is_taken(settings_file))
    throw std::runtime_error{settings_file.native() +
                             " is there already, so nothing was written; troupe serve uses it"};

  std::vector<new_file> files;
  const auto script = app.is_framework() ? place_for_worker_script(app) : fs::path{};
  const bool keeps_script = !script.empty() && is_worker_script(app, script);
  if (!script.empty() && !keeps_script)
    files.push_back({in_project(script), starter_worker_script(app)});
  files.push_back({settings_file, starter_settings(app, script.filename())});
  write_all_or_none(files);

  std::cout << "Found " << app.description() << ", to be served from "
            << (app.document_root == "." ? "the project's own folder" : app.document_root + '/')
            << ".\n";
  if (keeps_script)
    std::cout << "Kept " << printable(in_project(script).native()) << '\n';
  for (const auto& each : files)
    std::cout << "Wrote " << printable(each.path.native()) << '\n';
  if (app.is_framework())
    std::cout << "An edit to the code reloads it, as php.watch in " << usual_settings_file
              << " says.\n";
  print_next_steps(app);
  return 0;
}

} // namespace troupe
