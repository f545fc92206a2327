#include "php_bridge/roles/chore.hpp"

#include "php_bridge/engine/fiber_context.hpp"
#include "php_bridge/roles/end_sapi.hpp"

#include <standard/basic_functions.h>

namespace troupe::php {
namespace {

class chore final : public fiber_context {
public:
  chore(worker& home, std::function<void()> body) : fiber_context{home}, body_{std::move(body)} {
    holds_thread = 1;
  }

  [[nodiscard]] bool is_task() const noexcept override { return true; }

private:
  void run() override {
    state().begin();
    php_output_activate();
    zend_llist_init(&SG(sapi_headers).headers, sizeof(sapi_header_struct),
                    reinterpret_cast<llist_dtor_func_t>(sapi_free_header), false);
    SG(request_info).no_headers = true;

    step([this] { std::ignore = contained(std::ref(body_)); });

    step(php_free_shutdown_functions);
    step(php_output_end_all);
    state().end([this](auto part) { step(part); });
    step(end_sapi);
  }

  void turn_away() override {}

  std::function<void()> body_;
};

} // namespace

void run_chore(worker& home, std::function<void()> body) {
  fiber_context::launch(std::make_unique<chore>(home, std::move(body)));
}

} // namespace troupe::php
