#include "php_bridge/fibers/housekeeping.hpp"

#include "php_bridge/fibers/background_context.hpp"

namespace troupe::php {
namespace {

class housekeeping final : public background_context {
public:
  housekeeping(worker& home, std::function<void()> body)
      : background_context{home}, body_{std::move(body)} {
    holds_thread = 1;
  }

private:
  void work() override {
    step([this] { std::ignore = contained(std::ref(body_)); });
  }

  void reject() override {}

  std::function<void()> body_;
};

} // namespace

void run_housekeeping(worker& home, std::function<void()> body) {
  fiber_context::launch(std::make_unique<housekeeping>(home, std::move(body)));
}

} // namespace troupe::php
