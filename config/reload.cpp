#include "config/reload.hpp"

#include "config/stores.hpp"
#include "config/table.hpp"

#include <algorithm>
#include <array>
#include <utility>

namespace troupe {
namespace {

bool is_reloadable(std::string_view key) {
  // clang-format off
  static constexpr auto keys = std::to_array<std::string_view>({
      "http.document_root", "http.tls_cert", "http.tls_key", "http.tls_min_version",
      "http.trusted_proxies", "http.forwarded_headers", "http.symlink_allow_paths",
      "http.deny_paths", "http.deny_scripts", "http.deny_fallback",
      "http.static_max_age", "http.error_pages", "http.rate_limit", "http.rate_window",
      "http.frame_options", "http.access_log",
      "php.entry", "php.workers", "php.max_fibers", "php.max_memory_mib", "php.drain_timeout",
      "php.request_timeout", "php.slow_log_after", "php.stuck_timeout", "php.max_stuck_workers",
      "php.configurations", "async.bootstrap", "log.level",
  });
  // clang-format on
  return key.starts_with("executors") || std::ranges::count(keys, key) > 0;
}

} // namespace

std::vector<std::string> keep_fixed_settings(settings& wanted, settings running) {
  // A listener either speaks TLS or does not.
  const bool switches_tls = wanted.http.tls_cert.empty() != running.http.tls_cert.empty();
  const auto new_rows = settings_table(wanted);
  const auto old_rows = settings_table(running);

  std::vector<std::string> kept;
  for (std::size_t index = 0; index < new_rows.size(); ++index) {
    const auto& row = new_rows[index];
    if (is_reloadable(row.key) && !(switches_tls && row.key.starts_with("http.tls_")))
      continue;
    const auto now = old_rows[index].type.show();
    const auto asked = row.type.show();
    if (asked.text != now.text || asked.items != now.items || asked.entries != now.entries) {
      row.type.read(now);
      kept.push_back(row.key);
    }
  }
  if (std::exchange(wanted.shared.stores, running.shared.stores) != running.shared.stores)
    kept.emplace_back(stores_key);
  return kept;
}

void pin_release(settings& config) {
  if (auto& root = config.http.document_root; !root.empty())
    root = std::filesystem::canonical(root);
  // The file's own name stays, since URLs use it.
  for (auto* file : {&config.php.entry, &config.async.bootstrap})
    if (!file->empty())
      *file = std::filesystem::canonical(file->parent_path()) / file->filename();
}

} // namespace troupe
