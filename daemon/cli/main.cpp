/// The command line.
#include "config/print.hpp"
#include "daemon/cli/commands.hpp"
#include "daemon/cli/init.hpp"
#include "daemon/cli/php_commands.hpp"
#include "daemon/cli/settings_path.hpp"
#include "daemon/cli/top.hpp"
#include "daemon/system/logs.hpp"
#include "daemon/system/process.hpp"
#include "php_bridge/embed/embed.hpp"

#include <CLI/CLI.hpp>

#include <iostream>
#include <span>

namespace troupe {
namespace {

constexpr int failure = 1;
constexpr int bad_usage = 2;

/// How many words are Troupe's own. After `run` they end with the script: the rest are the
/// script's, and must reach it untouched, however much they look like options. After `extension`
/// they end with the source.
std::size_t own_words(std::span<char*> words) {
  if (words.size() > 3 && words[1] == std::string_view{"extension"})
    return 3;
  if (words.size() < 2 || words[1] != std::string_view{"run"})
    return words.size();
  for (std::size_t i = 2; i < words.size(); ++i) {
    const std::string_view word = words[i];
    if (word == "--config" || word == "-c" || word == "--site")
      ++i;
    else if (word == "--")
      return std::min(i + 2, words.size());
    else if (!word.starts_with('-'))
      return i + 1;
  }
  return words.size();
}

void describe_job_verbs(CLI::App& jobs, job_command& asked) {
  // The options of `jobs` itself may then follow a verb.
  jobs.require_subcommand(0, 1)->fallthrough();
  jobs.add_option("--queue", asked.queue, "Only this queue")->type_name("NAME");
  const auto add_verb = [&](const char* name, const char* summary) {
    return jobs.add_subcommand(name, summary)->callback([&asked, name] { asked.verb = name; });
  };
  auto* listing = add_verb("list", "List jobs, in the order that they would run");
  listing->add_option("--state", asked.state)
      ->check(CLI::IsMember({"ready", "delayed", "running", "dead"}));
  listing->add_option("--limit", asked.limit, "At most this many (100)")
      ->check(CLI::Range(1, 100'000));
  add_verb("show", "Show jobs whole")->add_option("ids", asked.ids)->type_name("ID")->required();
  auto* retrying = add_verb("retry", "Give dead letters their attempts again");
  auto* purging = add_verb("purge", "Delete jobs");
  for (auto* each : {retrying, purging}) {
    each->add_option("ids", asked.ids)->type_name("ID");
    each->add_flag("--all", asked.takes_all, "Every dead letter");
  }
  purging->add_option("--state", asked.state, "With --all: these in place of the dead")
      ->check(CLI::IsMember({"ready", "delayed", "dead"}))
      ->needs("--all");
}

int dispatch(std::span<char*> words) {
  CLI::App app{"Troupe, a PHP application server.", "troupe"};
  app.set_version_flag("--version", "troupe " TROUPE_VERSION " (PHP " + php::version() + ')');
  app.require_subcommand(0, 1);

  std::string project = ".";
  auto* starting = app.add_subcommand("init", "Write the settings that an application needs");
  starting->add_option("directory", project, "The application's, if it is not this one")
      ->type_name("DIR")
      ->check(CLI::ExistingDirectory.description(""));

  std::string file;
  const auto add_command = [&](const char* name, const char* summary) {
    auto* command = app.add_subcommand(name, summary);
    command->add_option("-c,--config", file, "In place of ./troupe.yaml; variables override it")
        ->type_name("FILE")
        ->check([](const std::string& path) { return path.empty() ? "the path is empty" : ""; });
    return command;
  };
  auto* serving = add_command("serve", "Run the daemon in the foreground");
  serving->add_option("directory", file, "Serve this application, with or without a troupe.yaml")
      ->type_name("DIR")
      ->check(CLI::ExistingDirectory.description(""))
      ->excludes("--config");
  // An empty group keeps it out of the help.
  const auto* server = add_command("server", "What serve starts")->group("");

  std::optional<pid_t> pid;
  auto* reloading = app.add_subcommand(
      "reload", "Have the daemon take on new code, settings and binary, and wait");
  reloading->add_option("pid", pid, "That of troupe serve, if several are running")
      ->type_name("PID")
      ->check(CLI::PositiveNumber.description(""));

  std::string script;
  auto* running = add_command("run", "Run one script, with tasks and Shared types");
  std::string site;
  running->add_option("--site", site, "Take the settings of this entry of sites")
      ->type_name("NAME");
  running->add_option("script", script, "The script; what follows it goes to its $argv")
      ->type_name("FILE")
      ->required();

  // For the help: `main` has seen to it.
  app.add_subcommand("php", "Run the matching command-line PHP, as for Composer or artisan");

  std::string extension;
  auto* building = app.add_subcommand("extension", "Build a PHP extension, and install it");
  building
      ->add_option("source", extension, "A directory or tarball; what follows it goes to configure")
      ->type_name("PATH")
      ->required();

  auto* checking = add_command("check", "Validate the settings, and print them as resolved");
  const auto* reference =
      checking->add_flag("--reference")->description("Describe every setting instead, in Markdown");
  std::vector<std::string> sources;
  checking->add_option("paths", sources, "Find wrong #[Async] signatures in this PHP code instead")
      ->type_name("PATH")
      ->excludes("--reference");
  imagined_request request;
  auto* route =
      checking->add_option("--route", request.url, "Say which rules and file this reaches instead")
          ->type_name("URL")
          ->excludes("--reference", "paths");
  checking->add_option("--method", request.method, "For --route")->type_name("NAME")->needs(route);
  checking->add_option("--header", request.headers, "For --route")
      ->type_name("'NAME: VALUE'")
      ->needs(route);

  job_command about_jobs;
  auto* managing =
      add_command("jobs", "Count the jobs of each queue, or list, show, retry or purge them");
  managing->add_option("--site", site, "Those of this entry of sites")->type_name("NAME");
  describe_job_verbs(*managing, about_jobs);

  top_command view;
  auto* watching = add_command("top", "Show what each request and task is running or waiting for");
  watching->add_option("--address", view.address, "The internal server's, in place of the settings")
      ->type_name("HOST:PORT");
  watching->add_flag("--once", view.once, "Print it once, even on a terminal");

  const auto own = own_words(words);
  try {
    app.parse(static_cast<int>(own), words.data());
  } catch (const CLI::Success& request) {
    return app.exit(request);
  } catch (const CLI::ParseError& error) {
    std::cerr << "troupe: " << printable(error.what()) << " (see troupe --help)\n";
    return bad_usage;
  }

  if (*starting)
    return init(project);
  if (*serving)
    return serve(file);
  if (*server)
    return run_server(file);
  if (*reloading)
    return reload(pid);
  if (*running) {
    std::vector arguments{script};
    std::ranges::copy(words.subspan(own), std::back_inserter(arguments));
    return run(choose_settings_path(file), site, arguments);
  }
  if (*building)
    become_extension_builder(extension, words.subspan(own));
  if (*managing)
    return manage_jobs(choose_settings_path(file), site, about_jobs);
  if (*watching)
    return show_top(choose_settings_path(file), view);
  if (*reference) {
    std::cout << settings_reference();
    return 0;
  }
  if (*route)
    return check_route(choose_settings_path(file), request);
  if (!sources.empty())
    return check_sources(choose_settings_path(file), sources);
  if (*checking)
    return check(choose_settings_path(file));
  std::cerr << app.help();
  return bad_usage;
}

} // namespace
} // namespace troupe

int main(int argc, char** argv) {
  try {
    const std::span words{argv, static_cast<std::size_t>(argc)};
    // First, so that PHP has the signals and limits that it was given.
    if (argc > 1 && words[1] == std::string_view{"php"})
      troupe::become_php(words.subspan(2));
    troupe::ignore_broken_pipes();
    troupe::raise_open_file_limit();
    return troupe::dispatch(words);
  } catch (const std::exception& error) {
    troupe::report_failure(error.what());
    return troupe::failure;
  }
}
