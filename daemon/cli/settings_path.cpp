#include "daemon/cli/settings_path.hpp"

#include "config/starter.hpp"
#include "config/text.hpp"

#include <sys/stat.h>
#include <unistd.h>

namespace troupe {
namespace {

namespace fs = std::filesystem;

bool is_folder(const fs::path& path) {
  std::error_code ignored;
  return fs::is_directory(path, ignored);
}

/// A link that leads nowhere counts, so that it is an error.
bool has_settings_file(const fs::path& directory) {
  std::error_code ignored;
  return fs::exists(fs::symlink_status(directory / usual_settings_file, ignored));
}

/// Settings can run code, and anybody may have left some in a place such as /tmp.
void require_trusted(const fs::path& file) {
  struct stat own {};
  struct stat folder {};
  lstat(file.c_str(), &own);
  stat(fs::absolute(file).parent_path().c_str(), &folder);
  if ((folder.st_mode & S_IWOTH) != 0 && own.st_uid != geteuid() && own.st_uid != folder.st_uid)
    throw settings_error{file, "it is another user's, in a directory that anybody may write to; "
                               "to use it, name it with --config"};
}

loaded_settings load_or_suggest_init(const settings_sources& sources) {
  try {
    return load_settings(sources);
  } catch (const settings_error& failure) {
    // A value that somebody gave is named by its variable, or by its file and line.
    const std::string problem = failure.what();
    if (!problem.starts_with("http.document_root"))
      throw;
    throw std::runtime_error{problem +
                             "; in an application's directory, run \"troupe init\" first"};
  }
}

} // namespace

fs::path choose_settings_path(const fs::path& given) {
  // That variable names an application, which may not be the one that the file is for.
  if (given.empty() ? !trimmed(process_environment()["DOCUMENT_ROOT"]).empty() : !is_folder(given))
    return given;
  if (!has_settings_file(given))
    return given;
  auto file = given / usual_settings_file;
  require_trusted(file);
  return file;
}

loaded_settings load_settings_path(settings_sources sources) {
  const auto path = sources.file;
  if (is_folder(path)) {
    const auto app = recognise_application(path);
    if (app.lacks_dependencies())
      throw settings_error{path, "the dependencies of this " + app.description() +
                                     " project are not installed: run \"composer install\""};
    sources.file /= "(settings for " + app.description() + ')';
    sources.text = starter_settings(app);
  }
  auto loaded = load_or_suggest_init(sources);
  if ((path.empty() || sources.text) && has_settings_file(path))
    loaded.warnings.push_back((path / usual_settings_file).native() +
                              " is not in use; to use it, start with --config");
  return loaded;
}

} // namespace troupe
