#include "daemon/debug/debug_pages.hpp"

#include "daemon/debug/census_formats.hpp"
#include "daemon/debug/profile_formats.hpp"
#include "daemon/syntax/header_text.hpp"
#include "daemon/syntax/query.hpp"

#include <boost/asio/post.hpp>

#include <charconv>

namespace troupe {
namespace {

constexpr auto plain_text = "text/plain; charset=utf-8";

std::string_view parameter(const http_request& request, std::string_view name,
                           std::string_view otherwise) {
  return find_parameter(request.query, name).value_or(otherwise);
}

/// Zero unless it is a number above that, and up to `most`.
template <class Number>
Number amount_in(std::string_view text, Number most) {
  Number found{};
  const bool is_whole = std::from_chars(text.begin(), text.end(), found).ptr == text.end();
  return is_whole && found > 0 && found <= most ? found : 0;
}

} // namespace

bool debug_pages::has(std::string_view path) noexcept {
  return path == "/debug/profile" || path == "/debug/top";
}

void debug_pages::handle(const std::shared_ptr<http_exchange>& call) {
  if (call->request.method != "GET")
    call->respond_status(405, {"Allow: GET"});
  else if (call->request.path() == "/debug/top")
    top_for(call);
  else
    profile_for(call);
}

void debug_pages::profile_for(const std::shared_ptr<http_exchange>& call) {
  const auto& request = call->request;
  const bool is_browser = header_value(request, "Accept").find("text/html") != std::string::npos;
  const std::string format{parameter(request, "format", is_browser ? "html" : "pprof")};
  const std::chrono::duration<double> span{amount_in(parameter(request, "seconds", "10"), 300.0)};
  if (span == 0s)
    return call->respond_text(400, plain_text, "seconds must be above 0, and 300 at most\n");
  if (format != "pprof" && format != "collapsed" && format != "html")
    return call->respond_text(400, plain_text, "format must be pprof, collapsed or html\n");
  if (is_profiling_.exchange(true))
    return call->respond_text(409, plain_text, "another profile is being taken\n");

  const std::stop_source unwanted;
  call->on_client_gone = [unwanted] { unwanted.request_stop(); };
  aside([=, this] {
    const std::stop_callback on_end{ending_.get_token(), [&] { unwanted.request_stop(); }};
    const auto taken = take_profile(
        php_, workers_, std::chrono::ceil<std::chrono::milliseconds>(span), unwanted.get_token());
    is_profiling_ = false;
    if (format == "pprof")
      call->respond_text(200, "application/octet-stream", as_pprof(taken));
    else if (format == "collapsed")
      call->respond_text(200, plain_text, as_collapsed(taken));
    else
      call->respond_text(200, "text/html; charset=utf-8", as_flame_graph(taken));
  });
}

void debug_pages::top_for(const std::shared_ptr<http_exchange>& call) {
  const auto format = parameter(call->request, "format", "json");
  const auto limit = amount_in<std::size_t>(parameter(call->request, "limit", "200"), 1000);
  if (limit == 0)
    return call->respond_text(400, plain_text, "limit must be from 1 to 1000\n");
  if (format != "json" && format != "text")
    return call->respond_text(400, plain_text, "format must be json or text\n");
  aside([=, this, is_text = format == "text"] {
    const auto taken = call->client_gone ? census{} : take_census(workers_(), limit);
    if (is_text)
      call->respond_text(200, plain_text, as_table(taken));
    else
      call->respond_text(200, "application/json", as_json(taken));
  });
}

void debug_pages::aside(std::function<void()> work) {
  if (!threads_)
    threads_.emplace(2);
  boost::asio::post(*threads_, std::move(work));
}

} // namespace troupe
