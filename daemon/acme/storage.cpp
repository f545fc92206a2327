#include "daemon/acme/storage.hpp"

#include "actors/core/descriptor.hpp"
#include "daemon/syntax/ascii.hpp"

#include <fcntl.h>
#include <nlohmann/json.hpp>
#include <spdlog/spdlog.h>
#include <sys/stat.h>

#include <fstream>
#include <sstream>

namespace troupe::acme {
namespace {

namespace fs = std::filesystem;
using nlohmann::json;

std::string name_of_authority(const std::string& url) {
  auto name = url.substr(url.find("//") + 2);
  std::ranges::replace_if(
      name,
      [](char each) {
        return !ascii::is_word({&each, 1}, ".-");
      },
      '_');
  return name;
}

std::string read_file(const fs::path& file) {
  std::ostringstream text;
  text << std::ifstream{file}.rdbuf();
  return std::move(text).str();
}

/// Beside `file`, and on the disk, so that a rename puts all of it there or nothing.
fs::path write_draft(const fs::path& file, const std::string& text) {
  auto draft = fs::path{file} += ".new";
  const descriptor opened{
      open(draft.c_str(), O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, S_IRUSR | S_IWUSR)};
  errno = opened ? ENOSPC : errno;
  if (!opened || std::cmp_not_equal(write(opened.get(), text.data(), text.size()), text.size()) ||
      fsync(opened.get()) != 0)
    throw std::system_error{errno, std::generic_category(), "cannot write " + draft.native()};
  return draft;
}

} // namespace

storage::storage(const settings& config)
    : directory_{config.state_dir / "acme" / "1" / name_of_authority(config.acme.directory)} {
  std::error_code error;
  fs::create_directories(directory_, error);
  if (error)
    throw std::system_error{error, "state_dir: cannot make " + directory_.native()};
  fs::permissions(directory_, fs::perms::owner_all);
}

fs::path storage::file_of(const settings& site, const char* extension) const {
  return directory_ / ((site.name.empty() ? site.hosts.front() : site.name) + extension);
}

signing_key storage::account() const {
  const auto file = directory_ / "account.key";
  if (!fs::exists(file))
    fs::rename(write_draft(file, signing_key::generate().pem()), file);
  try {
    auto key = signing_key::from_pem(read_file(file));
    std::ignore = key.jwk();
    return key;
  } catch (const std::runtime_error& failure) {
    throw std::runtime_error{file.native() + ": " + failure.what()};
  }
}

std::shared_ptr<const certificate> storage::certificate_of(const settings& site) const {
  const auto file = file_of(site, ".pem");
  try {
    return fs::exists(file) ? std::make_shared<const certificate>(file, file) : nullptr;
  } catch (const std::runtime_error& failure) {
    spdlog::warn("{}a new certificate is needed: {}", site.log_prefix(), failure.what());
    return nullptr;
  }
}

std::shared_ptr<const certificate> storage::keep(const settings& site,
                                                 const std::string& pem) const {
  const auto draft = write_draft(file_of(site, ".pem"), pem);
  auto loaded = std::make_shared<const certificate>(draft, draft);
  fs::rename(draft, file_of(site, ".pem"));
  return loaded;
}

attempts storage::attempts_of(const settings& site) const {
  try {
    const auto kept = json::parse(read_file(file_of(site, ".attempts")));
    if (kept.at("hosts") == json(site.hosts))
      return {kept.at("count"),
              std::chrono::sys_seconds{std::chrono::seconds{kept.at("next").get<std::int64_t>()}}};
    return {};
  } catch (const json::exception&) {
    return {};
  }
}

void storage::keep(const settings& site, const attempts& made) const {
  const json kept{
      {"hosts", site.hosts}, {"count", made.count}, {"next", made.next.time_since_epoch().count()}};
  const auto file = file_of(site, ".attempts");
  fs::rename(write_draft(file, kept.dump()), file);
}

} // namespace troupe::acme
