#include "php_bridge/engine/context.hpp"
#include "php_bridge/engine/interrupts.hpp"
#include "php_bridge/request/serving.hpp"
#include "php_bridge/roles/engine_request.hpp"
#include "php_bridge/roles/roles.hpp"

namespace troupe::php {
namespace {

class classic_request final : public serving<context> {
public:
  using serving::serving;

  void run() {
    const entered now{*this};
    const running_request::scope shown{home().metrics().running, &http_.input()};
    http_.introduce();
    const engine_request engine;
    start_time_limit();
    engine.execute(http_.input().script_filename);
  }
};

} // namespace

void run_classic_requests(worker& self) {
  context between_requests{self};
  self.serve(1, [&](std::shared_ptr<job> work) { classic_request{std::move(work), self}.run(); });
}

} // namespace troupe::php
