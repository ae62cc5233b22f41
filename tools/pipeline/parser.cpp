// The one file that includes CLI11.

#include <CLI/App.hpp>
#include <CLI/Config.hpp>
#include <CLI/Formatter.hpp>
#include <cstdio>
#include <limits>
#include <new>

#include "tools/pipeline/command_line.hpp"

namespace tessera::pipeline {
namespace {

void add_flag(CLI::App& app, const std::string& title, const Flag& flag) {
  const auto apply = [&flag](const CLI::results_t& values) {
    try {
      for (const std::string& value : values) flag.apply(value);
    } catch (const std::exception& error) {
      throw UsageError(flag.names.substr(flag.names.rfind(',') + 1) + ": " + error.what());
    }
    return true;
  };
  CLI::Option* option = app.add_option(flag.names, apply, flag.help)->take_all();
  if (!title.empty()) option->group(title);
  if (!flag.names.starts_with('-')) {
    // CLI11 leaves a subcommand at "--" unless that still expects arguments.
    option->expected(std::numeric_limits<short>::max(), -1)->allow_extra_args()->option_text(" ");
  } else if (flag.value.empty()) {
    option->expected(0)->disable_flag_override()->trigger_on_parse();
  } else {
    option->option_text(flag.value)->trigger_on_parse();
  }
}

void add_flags(CLI::App& app, const Command& command) {
  app.footer(command.examples);
  for (const FlagGroup& group : command.groups) {
    for (const Flag& flag : group.flags) add_flag(app, group.title, flag);
  }
}

int parse_and_run(const Command& program, const std::vector<Command>& subcommands, int argc, char** argv) {
  CLI::App app(program.summary, program.name);
  app.get_formatter()->column_width(32);
  app.set_version_flag("--version", program.name + " " TESSERA_VERSION);
  app.require_subcommand(0, 1);
  add_flags(app, program);
  for (const Command& command : subcommands)
    add_flags(*app.add_subcommand(command.name, command.summary), command);
  try {
    app.parse(argc, argv);
  } catch (const CLI::Success& request) {
    return app.exit(request);
  } catch (const CLI::ParseError& error) {
    throw UsageError(std::string(error.what()) + "; see --help");
  }
  for (const Command& command : subcommands) {
    if (app.got_subcommand(command.name)) return command.run();
  }
  if (program.run) return program.run();
  std::fputs(app.help().c_str(), stderr);
  return exit_usage;
}

}  // namespace

int run_program(const Command& program, const std::vector<Command>& subcommands, int argc, char** argv) {
  const auto complain = [&](const char* message, int status) {
    std::fprintf(stderr, "%s: %s\n", program.name.c_str(), message);
    return status;
  };
  try {
    const int status = parse_and_run(program, subcommands, argc, argv);
    return std::fflush(stdout) == 0 ? status : complain("cannot write to stdout", exit_failed);
  } catch (const UsageError& error) {
    return complain(error.what(), exit_usage);
  } catch (const std::bad_alloc&) {
    return complain("out of host memory", exit_failed);
  } catch (const std::exception& error) {
    return complain(error.what(), exit_failed);
  }
}

}  // namespace tessera::pipeline
