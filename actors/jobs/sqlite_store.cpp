// One thread owns the connection. All that is waiting goes into one transaction, so many pushes
// share one sync.

#include "actors/core/descriptor_set.hpp"
#include "actors/core/host_name.hpp"
#include "actors/jobs/job_tables.hpp"

#include <fcntl.h>
#include <pthread.h>
#include <spdlog/spdlog.h>
#include <sys/stat.h>
#include <unistd.h>

#include <condition_variable>
#include <mutex>
#include <set>
#include <thread>

namespace troupe::jobs {
namespace {

namespace fs = std::filesystem;

constexpr auto pause_for_bell = 200ms;

/// What a command makes under sudo is for the daemon, whose directory it is.
void give_to_owner_of_directory(const fs::path& file) {
  if (struct stat directory{}; geteuid() == 0 && stat(file.parent_path().c_str(), &directory) == 0)
    std::ignore = lchown(file.c_str(), directory.st_uid, directory.st_gid);
}

/// Jobs may hold secrets, so others cannot read it. SQLite gives its own files the same mode.
void create(const fs::path& file) {
  if (fs::create_directories(file.parent_path()))
    fs::permissions(file.parent_path(), fs::perms::owner_all);
  // Closing a descriptor of it would drop the locks that the process has, so none is opened.
  if (mknod(file.c_str(), S_IFREG | S_IRUSR | S_IWUSR, 0) == 0)
    give_to_owner_of_directory(file);
  else if (errno != EEXIST)
    throw std::system_error{errno, std::generic_category()};
  for (const auto& each : {file.parent_path(), file.parent_path().parent_path()})
    fsync(descriptor{open(each.c_str(), O_RDONLY | O_CLOEXEC)}.get());
}

fs::path real_name(const fs::path& file) {
  std::error_code ignored;
  return fs::weakly_canonical(file, ignored);
}

class sqlite_store final : public job_store, private listener {
public:
  sqlite_store(const settings& config, std::shared_ptr<loop> events)
      : file_{sqlite_file_of(config)}, lease_time_{config.jobs.lease}, events_{std::move(events)} {}

  ~sqlite_store() override = default;

  void push(record made, milliseconds delay, handler<job_id> done) override {
    auto queue = made.queue;
    submit(effect::adds, std::move(queue), std::move(done),
           [made = std::move(made), delay](job_tables& all) { return all.push(made, delay); });
  }

  void play(round asked, handler<round_result> done) override {
    // A server that only finishes its jobs leaves those that come again to its successor.
    const bool requeues = std::ranges::any_of(asked.verdicts, [](const verdict& each) {
      return each.what != verdict::kind::done && each.what != verdict::kind::bury;
    });
    auto queue = requeues ? asked.queue : "";
    submit(effect::may_be_repeated, std::move(queue), std::move(done),
           [asked = std::move(asked)](job_tables& all) { return all.play(asked); });
  }

  void count(std::string queue, handler<queue_counts> done) override {
    submit(effect::may_be_repeated, "", std::move(done),
           [queue](job_tables& all) { return all.count(queue); });
  }

  void list(selection which, std::size_t most, handler<std::vector<record>> done) override {
    submit(effect::may_be_repeated, "", std::move(done),
           [=](job_tables& all) { return all.list(which, most); });
  }

  void revive(selection which, handler<std::size_t> done) override {
    submit(effect::must_last, which.queue, std::move(done),
           [=](job_tables& all) { return all.revive(which); });
  }

  void remove(selection which, handler<std::size_t> done) override {
    submit(effect::must_last, "", std::move(done),
           [=](job_tables& all) { return all.remove(which); });
  }

  void fire(firing asked, handler<firing_result> done) override {
    submit(effect::adds, asked.run ? asked.run->queue : "", std::move(done),
           [=](job_tables& all) { return all.fire(asked); });
  }

  void on_change(std::function<void(const std::string&)> wake) override { wake_ = std::move(wake); }

  void listen(bool is_on) override {
    next_try_.cancel();
    ringing_.reset();
    bell_socket_ = {};
    is_listening_ = false;
    if (std::error_code ignored; is_on && !take_bell())
      spdlog::log(fs::exists(file_, ignored) ? spdlog::level::warn : spdlog::level::debug,
                  "another daemon has the jobs in {}; give each its own state_dir", file_.native());
  }

private:
  enum class effect : std::uint8_t { may_be_repeated, must_last, adds };

  struct operation {
    effect kind;
    /// The one that may have something new afterwards, or empty.
    std::string queue;
    /// It returns what gives the answer, once the transaction is over.
    std::function<std::function<void()>(job_tables&)> apply;
    std::function<void(const std::string&)> fail;
  };

  template <class T>
  void submit(effect kind, std::string queue, handler<T> done, auto work) {
    std::unique_lock lock{mutex_};
    if (std::error_code ignored;
        !has_thread_ && kind != effect::adds && !fs::exists(file_, ignored)) {
      lock.unlock();
      return done({}, "");
    }
    if (!has_thread_)
      thread_ = std::jthread{[this](const std::stop_token& stop) { run(stop); }};
    has_thread_ = true;
    waiting_.push_back({kind, std::move(queue),
                        [done, work = std::move(work)](job_tables& all) -> std::function<void()> {
                          return
                              [done, result = work(all)]() mutable { done(std::move(result), ""); };
                        },
                        [done = std::move(done)](const std::string& why) { done({}, why); }});
    lock.unlock();
    has_work_.notify_one();
  }

  void run(const std::stop_token& stop) {
    pthread_setname_np(pthread_self(), "jobs");
    for (std::vector<operation> taken;; taken.clear()) {
      {
        std::unique_lock lock{mutex_};
        if (!has_work_.wait(lock, stop, [this] { return !waiting_.empty(); }))
          break;
        taken.swap(waiting_);
      }
      transact(taken);
    }
    tables_.reset();
  }

  void transact(const std::vector<operation>& all) {
    std::vector<std::function<void()>> answers;
    try {
      if (!tables_)
        open_tables();
      tables_->begin(std::ranges::any_of(
          all, [](const auto& each) { return each.kind != effect::may_be_repeated; }));
      for (const auto& each : all)
        answers.push_back(each.apply(*tables_));
      tables_->commit();
    } catch (const std::exception& failure) {
      // That rolls back, and the next call starts afresh.
      tables_.reset();
      for (const auto& each : all)
        each.fail("the job store " + file_.native() + " failed: " + failure.what());
      return;
    }
    std::set<std::string_view> changed;
    for (const auto& each : all)
      if (!each.queue.empty() && changed.insert(each.queue).second && wake_)
        wake_(each.queue);
    if (!changed.empty() && !is_listening_)
      bell_.ring();
    for (const auto& each : answers)
      each();
  }

  void open_tables() {
    create(file_);
    if (const auto owners = fs::path{file_}.replace_extension("owners"); !presence_) {
      create(owners);
      presence_.emplace(owners);
    }
    tables_.emplace(file_, *presence_, lease_time_);
  }

  /// A daemon that has it may be one that is ending.
  bool take_bell() {
    bell_socket_ = bell_.take();
    is_listening_ = static_cast<bool>(bell_socket_);
    await_bell();
    if (!is_listening_)
      next_try_.set(deadline_after(pause_for_bell), [this] {
        if (take_bell())
          wake_("");
      });
    return is_listening_;
  }

  void await_bell() {
    ringing_.reset();
    if (!bell_socket_)
      return;
    bell_event_ = {bell_socket_.get(), POLLIN, 0};
    ringing_.emplace(static_cast<listener&>(*this), std::span{&bell_event_, 1}).start();
  }

  void wake() noexcept override {
    events_->post([this] {
      for (char ignored = 0; recv(bell_socket_.get(), &ignored, 1, 0) >= 0;) {
      }
      await_bell();
      wake_("");
    });
  }

  const fs::path file_;
  const milliseconds lease_time_;
  const std::shared_ptr<loop> events_;
  std::function<void(const std::string&)> wake_;

  /// Another process rings it when it has pushed.
  const host_name bell_{real_name(file_).native()};
  descriptor bell_socket_;
  pollfd bell_event_{};
  std::optional<descriptor_set::waiter> ringing_;
  std::atomic<bool> is_listening_ = false;
  timer next_try_{*events_};

  std::optional<presence> presence_;
  std::optional<job_tables> tables_;

  std::mutex mutex_;
  std::condition_variable_any has_work_;
  std::vector<operation> waiting_;
  /// A last answer may lead to another call, while `thread_` is being joined.
  bool has_thread_ = false;
  std::jthread thread_;
};

} // namespace

fs::path sqlite_file_of(const settings& config) {
  return config.state_dir /
         (config.name.empty() ? "jobs.sqlite" : "jobs-" + config.name + ".sqlite");
}

std::unique_ptr<job_store> open_sqlite_store(const settings& config, std::shared_ptr<loop> events) {
  return std::make_unique<sqlite_store>(config, std::move(events));
}

} // namespace troupe::jobs
