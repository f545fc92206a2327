#include "actors/io/name_lookup.hpp"

#include <boost/asio/post.hpp>
#include <boost/asio/thread_pool.hpp>

namespace troupe {
namespace {

constexpr std::size_t lookup_threads = 8;

struct lookup {
  ~lookup() {
    if (found)
      freeaddrinfo(found);
  }

  int status = EAI_AGAIN;
  addrinfo* found = nullptr;
  /// Null once it is answered or given up. Only the coroutine's own thread touches it.
  coroutine* waiting = nullptr;
};

} // namespace

int look_up_name(coroutine& waiting, std::string name, const addrinfo& hints, addrinfo** found,
                 std::string service) {
  // Never destroyed, so that a silent name server cannot hold up the exit.
  static auto& threads = *new boost::asio::thread_pool{lookup_threads};

  const auto asked = std::make_shared<lookup>();
  asked->waiting = &waiting;
  boost::asio::post(threads, [weak = std::weak_ptr{asked}, name = std::move(name),
                              service = std::move(service), hints, home = loop::current()] {
    const auto wanted = weak.lock();
    if (!wanted)
      return;
    wanted->status = getaddrinfo(name.c_str(), service.empty() ? nullptr : service.c_str(), &hints,
                                 &wanted->found);
    home->post([wanted] {
      if (auto* asker = std::exchange(wanted->waiting, nullptr))
        asker->wake();
    });
  });

  waiting.wait([&] { return !asked->waiting; });
  if (std::exchange(asked->waiting, nullptr))
    return EAI_AGAIN;
  *found = std::exchange(asked->found, nullptr);
  return asked->status;
}

} // namespace troupe
