#include "php_bridge/engine/context.hpp"
#include "php_bridge/engine/interrupts.hpp"
#include "php_bridge/engine/request.hpp"
#include "php_bridge/roles/engine_request.hpp"
#include "php_bridge/roles/roles.hpp"

namespace troupe::php {
namespace {

class classic_request final : public context {
public:
  classic_request(worker& home, std::shared_ptr<job> work)
      : context{home}, http_{std::move(work), home} {}

  ~classic_request() override {
    home().end_request(began(), interrupted_by, http_.output().lost_its_client());
  }

  request* http() noexcept override { return &http_; }

  void run() {
    const entered now{*this};
    const running_request::scope shown{home().signs().running, &http_.input()};
    http_.introduce();
    const engine_request engine;
    start_time_limit();
    engine.execute(http_.input().script_filename);
  }

private:
  request http_;
};

} // namespace

void run_classic_requests(worker& self) {
  context between_requests{self};
  self.serve(1, [&](std::shared_ptr<job> work) { classic_request{self, std::move(work)}.run(); });
}

} // namespace troupe::php
