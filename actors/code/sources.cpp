#include "actors/code/sources.hpp"

#include <deque>
#include <fstream>
#include <mutex>
#include <sstream>
#include <unordered_map>

namespace troupe {
namespace {

constexpr std::size_t most_kept_bytes = std::size_t{64} << 20;

std::mutex mutex;
std::unordered_map<code_version, std::shared_ptr<const kept_text>> texts;
std::unordered_map<std::string, code_version> latest;
std::deque<code_version> oldest_first;
std::size_t kept_bytes = 0;

std::size_t cost_of(const kept_text& file) noexcept {
  constexpr std::size_t bookkeeping = 256;
  return file.text.size() + 2 * file.path.size() + bookkeeping;
}

void drop_oldest() {
  const auto dropped = texts.extract(oldest_first.front());
  oldest_first.pop_front();
  kept_bytes -= cost_of(*dropped.mapped());
  if (const auto found = latest.find(dropped.mapped()->path);
      found != latest.end() && found->second == dropped.key())
    latest.erase(found);
}

} // namespace

code_version version_of(std::string_view path, std::string_view text) noexcept {
  constexpr std::hash<std::string_view> hash;
  return (hash(path) * 31 + hash(text)) | 1;
}

code_version version_on_disk(const std::string& path) {
  const std::ifstream file{path, std::ios::binary};
  if (!file)
    return 0;
  std::ostringstream text;
  text << file.rdbuf();
  return version_of(path, text.view());
}

void keep_text(code_version version, kept_text file) {
  const std::scoped_lock lock{mutex};
  latest[file.path] = version;
  if (texts.contains(version))
    return;
  kept_bytes += cost_of(file);
  texts.emplace(version, std::make_shared<const kept_text>(std::move(file)));
  oldest_first.push_back(version);
  while (kept_bytes > most_kept_bytes)
    drop_oldest();
}

std::shared_ptr<const kept_text> find_text(code_version version) {
  const std::scoped_lock lock{mutex};
  const auto found = texts.find(version);
  return found == texts.end() ? nullptr : found->second;
}

bool is_latest(const source& file) {
  const std::scoped_lock lock{mutex};
  const auto found = latest.find(file.path);
  return found != latest.end() && found->second == file.version;
}

} // namespace troupe
