#include "daemon/acme/order.hpp"

#include "actors/core/clock.hpp"
#include "actors/core/web_client.hpp"
#include "daemon/syntax/ascii.hpp"
#include "daemon/syntax/digests.hpp"
#include "daemon/syntax/header_text.hpp"

#include <nlohmann/json.hpp>

#include <condition_variable>

namespace troupe::acme {
namespace {

using nlohmann::json;

constexpr auto longest_wait_for_authority = 2min;
constexpr int most_bad_nonces = 10;

std::chrono::seconds retry_after(web_answer& answer) {
  const auto& text = answer.headers["retry-after"];
  if (const auto date = parse_http_date(text))
    return std::chrono::seconds{*date - std::time(nullptr)};
  return std::chrono::seconds{ascii::to_number<std::uint32_t>(text).value_or(0)};
}

std::string describe(const json& problem) {
  return problem.is_object() ? problem.value("detail", problem.value("type", "no reason given"))
                             : "no reason given";
}

class conversation {
public:
  conversation(const acme_settings& authority, const signing_key& account, std::stop_token stop)
      : authority_{authority}, account_{account}, stop_{std::move(stop)} {}

  std::string order(const std::vector<std::string>& hosts) {
    directory_ = json::parse(accepted(send(authority_.directory, "")).body);
    sign_in();
    auto identifiers = json::array();
    for (const auto& host : hosts)
      identifiers.push_back({{"type", "dns"}, {"value", host}});
    auto placed = post(directory_.at("newOrder"), json{{"identifiers", identifiers}}.dump());
    const auto url = placed.headers["location"];
    const auto details = json::parse(placed.body);
    for (const auto& each : details.at("authorizations"))
      authorize(each);

    const auto key = signing_key::generate();
    expect("ready", await(url));
    post(details.at("finalize"), json{{"csr", key.request_for(hosts)}}.dump());
    const auto issued = await(url);
    expect("valid", issued);
    return key.pem() + post(issued.at("certificate"), "").body;
  }

private:
  web_answer send(const std::string& url, std::string body) {
    web_request request{
        .url = url, .body = std::move(body), .trusted_certificates = authority_.tls_ca};
    if (!request.body.empty())
      request.headers = {"Content-Type: application/jose+json"};
    auto answer = fetch(request, stop_);
    nonce_ = answer.headers["replay-nonce"];
    return answer;
  }

  static web_answer accepted(web_answer answer) {
    if (answer.status >= 300)
      throw refused{"the authority answered " + std::to_string(answer.status) + ": " +
                        describe(json::parse(answer.body, nullptr, /*allow_exceptions=*/false)),
                    retry_after(answer)};
    return answer;
  }

  /// With no payload, it only reads.
  web_answer post(const std::string& url, const std::string& payload) {
    for (int tries = 1;; ++tries) {
      if (nonce_.empty())
        accepted(send(directory_.at("newNonce"), ""));
      json head{{"alg", "ES256"}, {"nonce", nonce_}, {"url", url}};
      if (account_url_.empty())
        head["jwk"] = json::parse(account_.jwk());
      else
        head["kid"] = account_url_;
      const auto guarded = to_base64url(head.dump());
      const auto content = to_base64url(payload);
      auto answer = send(
          url, json{{"protected", guarded},
                    {"payload", content},
                    {"signature", account_.sign(std::string{guarded}.append(".").append(content))}}
                   .dump());
      if (answer.status != 400 || answer.body.find(":badNonce") == std::string::npos ||
          tries == most_bad_nonces)
        return accepted(std::move(answer));
    }
  }

  // For a key that it knows, the authority returns the account that it has.
  void sign_in() {
    json account{{"termsOfServiceAgreed", true}};
    if (!authority_.email.empty())
      account["contact"] = {"mailto:" + authority_.email};
    account_url_ = post(directory_.at("newAccount"), account.dump()).headers["location"];
  }

  void authorize(const std::string& url) {
    const auto before = json::parse(post(url, "").body);
    for (const auto& each : before.at("challenges"))
      if (before.at("status") == "pending" && each.at("type") == "http-01" &&
          each.at("status") == "pending")
        post(each.at("url"), "{}");
    const auto after = await(url);
    // The reason stands in the challenge that failed.
    for (const auto& each : after.at("challenges"))
      if (after.at("status") != "valid" && each.contains("error"))
        expect("valid", each);
    expect("valid", after);
  }

  /// Reads an order or an authorization until the authority has made up its mind.
  json await(const std::string& url) {
    const auto deadline = deadline_after(longest_wait_for_authority);
    for (auto interval = 100ms;; interval = std::min<std::chrono::milliseconds>(2 * interval, 5s)) {
      auto answer = post(url, "");
      auto state = json::parse(answer.body);
      if ((state.at("status") != "pending" && state.at("status") != "processing") ||
          deadline_clock::now() > deadline)
        return state;
      pause(std::clamp<std::chrono::milliseconds>(retry_after(answer), interval, 30s), stop_);
    }
  }

  static void expect(const char* status, const json& state) {
    if (state.at("status") != status)
      throw refused{"the authority says " + state.at("status").dump() + ": " +
                        describe(state.value("error", json{})),
                    0s};
  }

  const acme_settings& authority_;
  const signing_key& account_;
  std::stop_token stop_;
  json directory_;
  std::string nonce_;
  std::string account_url_;
};

} // namespace

std::string order_certificate(const acme_settings& authority, const signing_key& account,
                              const std::vector<std::string>& hosts, const std::stop_token& stop) {
  return conversation{authority, account, stop}.order(hosts);
}

void pause(std::chrono::milliseconds time, const std::stop_token& stop) {
  std::mutex mutex;
  std::unique_lock lock{mutex};
  std::condition_variable_any{}.wait_for(lock, stop, time, [] { return false; });
}

} // namespace troupe::acme
