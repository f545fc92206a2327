#include "php_bridge/roles/chore.hpp"

#include "php_bridge/engine/background_context.hpp"

namespace troupe::php {
namespace {

class chore final : public background_context {
public:
  chore(worker& home, std::function<void()> body)
      : background_context{home}, body_{std::move(body)} {
    holds_thread = 1;
  }

private:
  void work() override {
    step([this] { std::ignore = contained(std::ref(body_)); });
  }

  void turn_away() override {}

  std::function<void()> body_;
};

} // namespace

void run_chore(worker& home, std::function<void()> body) {
  fiber_context::launch(std::make_unique<chore>(home, std::move(body)));
}

} // namespace troupe::php
