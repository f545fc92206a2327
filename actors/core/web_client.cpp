#include "actors/core/web_client.hpp"

#include "config/text.hpp"

#include <curl/curl.h>

#include <array>
#include <memory>
#include <stdexcept>

namespace troupe {
namespace {

std::size_t keep_body(char* bytes, std::size_t /*one*/, std::size_t size, web_answer* into) {
  constexpr std::size_t most_bytes = 1U << 20U;
  return into->body.append(bytes, size).size() > most_bytes ? 0 : size;
}

std::size_t keep_header(char* bytes, std::size_t /*one*/, std::size_t size, web_answer* into) {
  std::string_view line{bytes, size};
  const auto name = lower_case(take_until(line, ':'));
  into->headers[name] = trimmed(line);
  return size;
}

int should_stop(const std::stop_token* stop, curl_off_t, curl_off_t, curl_off_t, curl_off_t) {
  return stop->stop_requested() ? 1 : 0;
}

} // namespace

web_answer fetch(const web_request& request, const std::stop_token& stop) {
  const std::unique_ptr<CURL, decltype(&curl_easy_cleanup)> call{curl_easy_init(),
                                                                 curl_easy_cleanup};
  std::unique_ptr<curl_slist, decltype(&curl_slist_free_all)> headers{nullptr, curl_slist_free_all};
  for (const auto& line : request.headers)
    headers.reset(curl_slist_append(headers.release(), line.c_str()));
  web_answer answer;
  std::array<char, CURL_ERROR_SIZE> cause{};

  const auto set = [&](CURLoption option, auto value) {
    curl_easy_setopt(call.get(), option, value);
  };
  set(CURLOPT_URL, request.url.c_str());
  set(CURLOPT_PROTOCOLS_STR, "http,https");
  set(CURLOPT_USERAGENT, "Troupe/" TROUPE_VERSION);
  set(CURLOPT_HTTPHEADER, headers.get());
  set(CURLOPT_NOSIGNAL, 1L);
  set(CURLOPT_TIMEOUT_MS, static_cast<long>(request.timeout.count()));
  set(CURLOPT_ERRORBUFFER, cause.data());
  set(CURLOPT_WRITEFUNCTION, keep_body);
  set(CURLOPT_WRITEDATA, &answer);
  set(CURLOPT_HEADERFUNCTION, keep_header);
  set(CURLOPT_HEADERDATA, &answer);
  set(CURLOPT_NOPROGRESS, 0L);
  set(CURLOPT_XFERINFOFUNCTION, should_stop);
  set(CURLOPT_XFERINFODATA, &stop);
  if (!request.may_use_proxy)
    set(CURLOPT_PROXY, "");
  if (!request.unix_socket.empty())
    set(CURLOPT_UNIX_SOCKET_PATH, request.unix_socket.c_str());
  if (!request.trusted_certificates.empty())
    set(CURLOPT_CAINFO, request.trusted_certificates.c_str());
  if (!request.body.empty()) {
    set(CURLOPT_POSTFIELDSIZE, static_cast<long>(request.body.size()));
    set(CURLOPT_POSTFIELDS, request.body.data());
  }

  if (const auto result = curl_easy_perform(call.get()); result != CURLE_OK)
    throw std::runtime_error{cause.front() != '\0' ? cause.data() : curl_easy_strerror(result)};
  curl_easy_getinfo(call.get(), CURLINFO_RESPONSE_CODE, &answer.status);
  return answer;
}

} // namespace troupe
