#include "daemon/http1/request_reader.hpp"

#include "daemon/http/intake.hpp"
#include "daemon/syntax/ascii.hpp"

#include <boost/beast/http/basic_parser.hpp>

#include <limits>
#include <optional>

namespace troupe {

namespace {

namespace beast = boost::beast;
namespace http = beast::http;
using beast::error_code;

/// Takes the scheme and authority off a target such as `http://host/path`, and returns the latter.
std::optional<std::string_view> take_authority(std::string_view& target) {
  constexpr std::string_view separator = "://";
  const auto scheme = target.substr(0, target.find(separator));
  if (scheme.size() == target.size() ||
      !(ascii::equal_ignoring_case(scheme, "http") || ascii::equal_ignoring_case(scheme, "https")))
    return std::nullopt;
  target.remove_prefix(scheme.size() + separator.size());
  const auto named = target.substr(0, target.find_first_of("/?"));
  target.remove_prefix(named.size());
  return named;
}

} // namespace

/// Beast's parser for one request. It calls back with each part, which goes straight to its place.
class request_reader::parser final : public http::basic_parser<true> {
public:
  parser(const request_reader& owner, http_request& into)
      : limits_{owner.limits_}, find_body_limits_{owner.find_body_limits_}, request_{into} {
    // Beast's header limit applies to each call, not to the sum, so `read` keeps that count.
    header_limit(std::numeric_limits<std::uint32_t>::max());
    body_limit(std::numeric_limits<std::uint64_t>::max());
  }

  progress read(std::string_view& input) {
    while (rejection_ == 0 && !is_done() && !input.empty()) {
      const bool in_head = !is_header_done();
      const auto offered =
          in_head ? input.substr(0, limits_.max_header_bytes - head_bytes_) : input;
      error_code error;
      const auto used = put(boost::asio::const_buffer{offered.data(), offered.size()}, error);
      input.remove_prefix(used);
      head_bytes_ += in_head ? used : 0;

      if (error == http::error::need_more) {
        limit_unparsed(input);
        break;
      }
      if (error)
        reject(error == http::error::body_limit ? 413 : 400);
    }
    if (rejection_ != 0)
      return progress::rejected;
    if (is_done())
      return progress::complete;
    return is_header_done() ? progress::in_body : progress::in_head;
  }

  [[nodiscard]] int rejection() const noexcept { return rejection_; }
  [[nodiscard]] bool expects_continue() const noexcept { return expects_continue_; }

private:
  /// The first fault decides the status.
  void reject(int status) noexcept { rejection_ = rejection_ == 0 ? status : rejection_; }

  /// What Beast cannot parse yet is part of the head, or else a chunk's size or the trailer.
  void limit_unparsed(std::string_view input) {
    if (input.size() + (is_header_done() ? 0 : head_bytes_) < limits_.max_header_bytes)
      return;
    const bool in_first_line = head_bytes_ == 0 && input.find('\n') >= limits_.max_header_bytes;
    reject(in_first_line ? 414 : 431);
  }

  void on_request_impl(http::verb /*verb*/, beast::string_view method, beast::string_view text,
                       int version, error_code& /*error*/) override {
    request_.method = method;
    request_.version = static_cast<unsigned>(version);

    std::string_view target = text;
    if (!target.starts_with('/')) {
      const auto named = take_authority(target);
      if (!named || named->empty())
        return reject(400);
      // It comes first, and so outranks the header.
      reject(intake::name_host(request_, *named));
      request_.uri = target.starts_with('/') ? "" : "/";
    }
    intake::add_target(request_, target);
  }

  void on_field_impl(http::field field, beast::string_view name, beast::string_view value,
                     error_code& /*error*/) override {
    // A trailer must not pass for a header, which a proxy in front would have checked.
    if (is_header_done())
      return;
    intake::add_header(request_, name, value);

    if (field == http::field::host) {
      if (std::exchange(has_host_, true))
        reject(400);
      reject(intake::name_host(request_, value));
    } else if (field == http::field::transfer_encoding) {
      // Beast would take an unknown coding for "no body", and read the body as the next request.
      if (request_.version == 10)
        reject(400);
      else if (!ascii::equal_ignoring_case(value, "chunked"))
        reject(501);
    } else if (field == http::field::expect && request_.version == 11) {
      expects_continue_ = ascii::equal_ignoring_case(value, "100-continue");
      if (!expects_continue_)
        reject(417);
    }
  }

  void on_header_impl(error_code& /*error*/) override {
    if (!has_host_ && request_.version == 11)
      reject(400);
    body_limits_ = &find_body_limits_();
    request_.body = spool{body_limits_->buffer_bytes};
    if (content_length().value_or(0) > body_limits_->max_body_bytes)
      reject(413);
    body_limit(body_limits_->max_body_bytes);
  }

  std::size_t on_body_impl(beast::string_view bytes, error_code& /*error*/) override {
    reject(intake::add_body(request_, bytes, *body_limits_));
    return bytes.size();
  }

  std::size_t on_chunk_body_impl(std::uint64_t /*remaining*/, beast::string_view bytes,
                                 error_code& error) override {
    return on_body_impl(bytes, error);
  }

  void on_response_impl(int /*status*/, beast::string_view /*reason*/, int /*version*/,
                        error_code& /*error*/) override {}
  void on_body_init_impl(const boost::optional<std::uint64_t>& /*length*/,
                         error_code& /*error*/) override {}
  void on_chunk_header_impl(std::uint64_t /*size*/, beast::string_view /*extensions*/,
                            error_code& /*error*/) override {}
  void on_finish_impl(error_code& /*error*/) override {}

  const http_settings& limits_;
  const limits_finder& find_body_limits_;
  const http_settings* body_limits_ = nullptr;
  http_request& request_;
  std::size_t head_bytes_ = 0;
  int rejection_ = 0;
  bool has_host_ = false;
  bool expects_continue_ = false;
};

/// A Beast parser serves one message, so each request builds a new one in the same memory.
struct request_reader::slot {
  std::optional<parser> current;
};

request_reader::request_reader(const http_settings& limits, limits_finder find_body_limits)
    : limits_{limits},
      find_body_limits_{std::move(find_body_limits)}, slot_{std::make_unique<slot>()} {}

request_reader::~request_reader() = default;

void request_reader::begin(http_request& into) {
  slot_->current.emplace(*this, into);
}

// NOLINTBEGIN(bugprone-unchecked-optional-access): `begin` comes first.
request_reader::progress request_reader::read(std::string_view& input) {
  return slot_->current->read(input);
}

int request_reader::rejection() const noexcept {
  return slot_->current->rejection();
}

bool request_reader::expects_continue() const noexcept {
  return slot_->current->expects_continue();
}

bool request_reader::keep_alive() const {
  return slot_->current->keep_alive();
}
// NOLINTEND(bugprone-unchecked-optional-access)

} // namespace troupe
