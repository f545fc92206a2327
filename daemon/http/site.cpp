#include "daemon/http/site.hpp"

#include "actors/workers/crew.hpp"
#include "daemon/http/static_file.hpp"

#include <utility>

namespace troupe {

site::site(const settings& config, crew& workers) : router_{config}, workers_{workers} {}

void site::handle(std::shared_ptr<http_exchange> call) {
  auto& request = call->request;
  auto found = router_.resolve(std::string_view{request.uri}.substr(0, request.uri.find('?')));

  switch (found.what) {
  case route::action::bad_request:
    return call->respond_status(400);
  case route::action::not_found:
    return call->respond_status(404);
  case route::action::send_file:
    return send_static_file(*call, found);
  case route::action::run_script:
    request.document_root = router_.root();
    request.script_filename = std::move(found.filename);
    request.script_name = std::move(found.name);
    request.path_info = std::move(found.path_info);
    return workers_.submit(std::move(call));
  }
}

void site::abandon(const std::shared_ptr<http_exchange>& call) {
  workers_.withdraw(call);
}

} // namespace troupe
