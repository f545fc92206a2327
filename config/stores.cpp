#include "config/stores.hpp"

#include "config/quantity.hpp"
#include "config/settings_error.hpp"
#include "config/text.hpp"

#include <boost/url/parse.hpp>
#include <boost/url/url.hpp>

#include <fstream>

namespace troupe {
namespace {

using namespace std::chrono_literals;

bool read_place(store_settings& store, boost::urls::url& url, const written& value) {
  const auto scheme = lower_case(std::string{url.scheme()});
  if (scheme == "unix") {
    const auto query = url.query();
    store.database = query.starts_with("db=") ? query.substr(3) : query.empty() ? "0" : "";
    store.socket = (value.directory / url.path()).lexically_normal();
    url.set_path(store.socket.native());
    return url.host().empty() && store.socket.has_filename();
  }
  store.tls = scheme == "rediss" || scheme == "valkeys";
  store.host = url.host_address();
  store.port = url.has_port() ? std::to_string(url.port_number()) : "6379";
  store.database = url.path().size() > 1 ? url.path().substr(1) : "0";
  return (store.tls || scheme == "redis" || scheme == "valkey") && !store.host.empty() &&
         store.port != "0" && !url.has_query();
}

bool read_url(store_settings& store, const written& value) {
  const auto parsed = boost::urls::parse_uri(value.text);
  if (!parsed || parsed->has_fragment())
    return false;
  boost::urls::url url{*parsed};
  store.user = url.user();
  store.password = url.password();
  if (store.user.empty())
    url.remove_userinfo();
  else
    url.remove_password();
  if (!read_place(store, url, value) || !parse_count(store.database))
    return false;
  store.url = url.c_str();
  return true;
}

field url_field(store_settings& store) {
  return {.expected = "redis://[USER:PASSWORD@]HOST[:PORT][/DB], the same with rediss for TLS, or "
                      "unix://[USER:PASSWORD@]/PATH[?db=DB], with special characters as %XX",
          .read = [&store](const written& value) { return read_url(store, value); },
          .show = [&store] { return written{.text = store.url}; },
          .report = {},
          .may_hold_secret = true};
}

field password_field(store_settings& store) {
  return {.expected = "text, unless the url has a password",
          .read =
              [&store](const written& value) {
                if (store.password.empty())
                  store.password = value.text;
                return value.text.empty() || value.text == store.password;
              },
          .show = [] { return written{}; },
          .report = {},
          .may_hold_secret = true};
}

field prefix_field(std::string& prefix) {
  return {.expected = "text",
          .read =
              [&prefix](const written& value) {
                prefix = value.text;
                return true;
              },
          .show = [&prefix] { return written{.text = prefix}; },
          .report = {}};
}

std::string read_password(const std::filesystem::path& file, const std::string& origin) {
  constexpr std::streamsize longest = 4096;
  constexpr std::string_view byte_order_mark = "\xef\xbb\xbf";
  std::string text(longest + 1, '\0');
  std::ifstream stream{file, std::ios::binary};
  stream.read(text.data(), longest + 1);
  if (!stream && !stream.eof())
    throw settings_error{origin, "cannot read " + in_quotes(file.native()) + ": " +
                                     std::generic_category().message(errno)};
  text.resize(stream.gcount());
  if (text.starts_with(byte_order_mark))
    text.erase(0, byte_order_mark.size());
  const auto password = trimmed(text);
  if (!stream.eof() || password.empty() ||
      password.find_first_of({"\r\n\0", 3}) != std::string::npos)
    throw settings_error{origin, "expected one line of UTF-8 text in " + in_quotes(file.native())};
  return std::string{password};
}

} // namespace

std::vector<setting> store_table(store_settings& store, const std::string& key) {
  const auto any = [](std::string& /*pattern*/) { return true; };
  // clang-format off
  return {
    {key + ".match", "", as::list(store.match, "patterns", any), "",
     "The Registry keys that this [store](several-hosts.md) keeps, with `*`, `?` and `[...]` as in "
     "a shell. The first store that matches wins. Required."},
    {key + ".url", "", url_field(store), "", "The Redis or Valkey server. Required."},
    {key + ".password", "", password_field(store), "", "In place of one in the url."},
    {key + ".password_file", "", as::optional_path(store.password_file), "",
     "A file that holds the password."},
    {key + ".tls_ca", "", as::optional_path(store.tls_ca), "",
     "A PEM file with the certificates to trust, in place of the system's."},
    {key + ".tls_cert", "", as::optional_path(store.tls_cert), "",
     "A PEM file with a certificate, for a server that asks its clients for one."},
    {key + ".tls_key", "", as::optional_path(store.tls_key), "", "A PEM file with its private key."},
    {key + ".prefix", "", prefix_field(store.prefix), "troupe:",
     "Goes before every name in Redis. An entry of `sites` adds `NAME:`, unless it sets this itself."},
    {key + ".timeout", "", as::duration(store.timeout, 1ms, 1ms), "2s",
     "How long the server may be silent while a call waits."},
  };
  // clang-format on
}

void complete_store(store_settings& store, const std::string& origin) {
  const auto require = [&](bool holds, const char* otherwise) {
    if (!holds)
      throw settings_error{origin, otherwise};
  };
  if (!store.password_file.empty()) {
    require(store.password.empty(), "give a password or a password_file, not both");
    store.password = read_password(store.password_file, origin + ".password_file");
  }
  // Some clients take `NAME@` for a password, so it must not be shown as a user's name.
  require(store.user.empty() || !store.password.empty(),
          "the url has a user but no password; a password alone is written :PASSWORD@");
  require(store.tls || (store.tls_ca.empty() && store.tls_cert.empty() && store.tls_key.empty()),
          "the tls_ keys need a url that starts with rediss://");
  require(store.tls_cert.empty() == store.tls_key.empty(), "tls_cert and tls_key go together");
}

} // namespace troupe
