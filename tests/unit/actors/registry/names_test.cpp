#include "../shared/fixture.hpp"

#include <doctest/doctest.h>

using namespace troupe;
using namespace troupe::shared;
using namespace troupe::shared::testing;

namespace {

struct claiming : answer<names::claimed> {
  claiming(registry& home, const char* key, const void* asker = nullptr) {
    home.keys().tell(
        names::claim{key, {0, reinterpret_cast<std::uintptr_t>(asker ? asker : this)}, ask()});
  }
};

} // namespace

TEST_CASE("a failed factory passes its key to the first waiter, and a cycle is refused") {
  registry home{roomy};
  claiming first{home, "a"};
  claiming second{home, "a"};
  claiming third{home, "b"};
  claiming third_waits{home, "a", &third};
  home.keys().tell(names::settle{"a", nullptr});
  CHECK(second.get().end == names::verdict::yours);
  CHECK_FALSE(third_waits.ready());
  CHECK(claiming{home, "b", &second}.get().end == names::verdict::cycle);

  home.keys().tell(names::settle{"a", new_channel(home, 1)});
  CHECK(third_waits.get().target->name() == "a");
  home.close_all();
  CHECK(claiming{home, "c"}.get().end == names::verdict::closed);
  CHECK(claiming{home, "a"}.get().end == names::verdict::bound);
}
