/// One HTTP request that the daemon itself makes, by libcurl.
/// Thread: any that may block.
#pragma once

#include <chrono>
#include <filesystem>
#include <map>
#include <stop_token>
#include <string>
#include <vector>

namespace troupe {

struct web_request {
  std::string url;
  /// It is a POST if there is one.
  std::string body{};
  std::vector<std::string> headers{};
  /// Empty for the system's.
  std::filesystem::path trusted_certificates{};
  std::chrono::milliseconds timeout{30'000};
  /// One that the environment names.
  bool may_use_proxy = true;
  /// Where to connect, in place of the URL's host.
  std::filesystem::path unix_socket{};
};

struct web_answer {
  long status = 0;
  /// By name, in lower case.
  std::map<std::string, std::string> headers{};
  std::string body{};
};

/// Throws `std::runtime_error` if no answer comes, if it is past 1 MiB, or on `stop`.
[[nodiscard]] web_answer fetch(const web_request& request, const std::stop_token& stop);

} // namespace troupe
