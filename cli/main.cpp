// The command line of `vgrid`.
#include <fmt/format.h>

#include <CLI/CLI.hpp>

#include "cli/commands.h"
#include "cli/diagnosis.h"
#include "core/errors.h"
#include "core/interrupt.h"
#include "core/text.h"
#include "core/version.h"

namespace vgrid {
namespace {

void add_file(CLI::App& command, ExperimentArguments& arguments) {
  command.add_option("FILE", arguments.file, "The experiment file")->required();
  command.add_option("--set", arguments.assignments, "Give a variable another value")
      ->type_name("VAR=VALUE")
      ->allow_extra_args(false);
}

void add_workers(CLI::App& command, WorkerArguments& arguments) {
  const auto take_count = [&arguments](const std::string& text) {
    arguments.is_automatic = lower_case(text) == "auto";
    if (!arguments.is_automatic && !CLI::detail::lexical_cast(text, arguments.count))
      throw CLI::ValidationError("--workers", "must be a number, or auto");
  };
  command
      .add_option_function<std::string>("--workers", take_count,
                                        "Spread the grid over this many workers, or auto")
      ->type_name("N");
  command.add_option("--hostfile", arguments.hostfile, "The machines for the workers, each as NAME slots=N")
      ->type_name("FILE");
}

void add_models(CLI::App& command, ExperimentArguments& arguments) {
  command.add_option("--seed", arguments.seed, "The seed of all random numbers")->type_name("N");
  command.add_option("--cpu", arguments.cpu, "measured or fixed")->type_name("MODEL");
  command.add_option("--network", arguments.network, "packet or flow")->type_name("MODEL");
}

CLI::App& add_sweep(CLI::App& app, SweepArguments& arguments) {
  CLI::App& command = *app.add_subcommand("sweep", "Run every combination of some variables' values");
  add_file(command, arguments.experiment);
  command.add_option("--vary", arguments.variations, "The values of a variable")
      ->type_name("VAR=A,B,C")
      ->allow_extra_args(false);
  command
      .add_option("--repeat", arguments.repeats,
                  "Runs of each combination (default 1), or the most in a search (default 8)")
      ->type_name("N");
  command.add_option("-j,--jobs", arguments.at_once, "Runs at once, each on its own core (default 1)")
      ->type_name("N");
  command.add_option("-o,--output", arguments.output, "The results folder: new, empty, or a sweep to resume")
      ->type_name("DIR");
  command.add_flag("--until-failure", arguments.until_failure,
                   "Stop at the first run that fails, and find the events that it needs");
  command
      .add_option("--minimize", arguments.minimized, "Search for the combination with the least of a metric")
      ->type_name("METRIC")
      ->excludes("--until-failure");
  command.add_option("--maximize", arguments.maximized, "Search for the one with the most")
      ->type_name("METRIC")
      ->excludes("--until-failure", "--minimize");
  command.add_option("--subject-to", arguments.bounds, "A bound that it must keep to, as in 'time <= 60'")
      ->type_name("BOUND")
      ->allow_extra_args(false);
  command.add_option("--budget", arguments.budget, "The most runs of a search (default 40)")
      ->type_name("RUNS");
  command.add_option("--junit", arguments.junit, "Also write the runs as JUnit XML")->type_name("FILE");
  add_models(command, arguments.experiment);
  command.add_flag("-q,--quiet", arguments.quiet, "Print only warnings and failures");
  return command;
}

void add_inspection(CLI::App& command, RunArguments& arguments) {
  command.add_option("--pcap", arguments.captured_links, "Keep a link's packets under pcap/ in the results")
      ->type_name("LINK")
      ->allow_extra_args(false);
  command.add_flag("--trace-calls", arguments.trace_calls,
                   "Log each host's system calls under calls/ in the results");
  command.add_flag("--keep-files", arguments.keeps_files,
                   "Keep what hosts wrote under files/ in the results");
}

CLI::App& add_replay(CLI::App& app, ReplayArguments& asked, RunArguments& arguments) {
  CLI::App& command =
      *app.add_subcommand("replay", "Run a recorded or repeatable run again, to the same result");
  command.add_option("DIR", asked.folder, "Its results folder")->required();
  command.add_option("-o,--output", arguments.output, "The replay's results folder, new or empty")
      ->type_name("DIR");
  add_workers(command, arguments.workers);
  CLI::Option* until =
      command.add_option("--until", asked.until, "Stop at this virtual time, and say what each thread does")
          ->type_name("TIME")
          ->excludes("--workers", "--hostfile");
  command.add_option("--shell", asked.shell, "With --until, open a shell on this host instead")
      ->type_name("HOST")
      ->needs(until);
  add_inspection(command, arguments);
  command.add_flag("-q,--quiet", arguments.quiet, "Print only warnings and failures");
  return command;
}

CLI::App& add_running_command(CLI::App& app, const char* name, const char* description,
                              RunArguments& arguments) {
  CLI::App& command = *app.add_subcommand(name, description);
  add_file(command, arguments.experiment);
  command.add_option("-o,--output", arguments.output, "The results folder, new or empty")->type_name("DIR");
  add_models(command, arguments.experiment);
  command
      .add_option("--pace", arguments.experiment.pace, "max, or virtual seconds per real second, as in 0.5x")
      ->type_name("RATE");
  add_inspection(command, arguments);
  command
      .add_flag("--no-fast-path", arguments.without_fast_path,
                "Intercept every call, even those that need not be")
      ->envname("VGRID_NO_FAST_PATH");
  command
      .add_flag("--no-loop-skipping", arguments.without_loop_skipping,
                "Run every iteration of the loops that poll")
      ->envname("VGRID_NO_LOOP_SKIPPING");
  command.add_flag("--no-trains", arguments.without_trains, "Carry and deliver each TCP segment alone")
      ->envname("VGRID_NO_TRAINS");
  command.add_flag("--no-records", arguments.without_records, "Write neither results.sqlite nor report.html");
  return command;
}

int obey(int count, char** words) {
  CLI::App app("Runs unmodified programs on a virtual grid, in virtual time.", "vgrid");
  app.set_version_flag("--version", "vgrid " + version());
  app.require_subcommand(1);
  RunArguments arguments;
  std::string host;
  std::vector<std::string> command;
  PathArguments path;
  bool as_json = false;
  bool list_calls = false;

  CLI::App& run = add_running_command(app, "run", "Run an experiment", arguments);
  add_workers(run, arguments.workers);
  run.add_flag("-q,--quiet", arguments.quiet, "Print only warnings and failures");
  run.add_flag("--record", arguments.records, "Keep what `vgrid replay` needs to repeat the run")
      ->excludes("--no-records");
  ReplayArguments replay_arguments;
  CLI::App& replay = add_replay(app, replay_arguments, arguments);
  CLI::App& check = *app.add_subcommand("check", "Validate an experiment and describe its grid");
  add_file(check, arguments.experiment);
  add_workers(check, arguments.workers);
  CLI::Option* ends =
      check.add_option("--path", path.ends, "Show the route between two hosts, and what would block it")
          ->expected(2)
          ->allow_extra_args(false)
          ->type_name("A B");
  check.add_option("--port", path.port, "With --path, ask about this port alone")
      ->type_name("N")
      ->check(CLI::Range(1, UINT16_MAX))
      ->needs(ends);
  check.add_option("--protocol", path.protocol, "With --path: tcp (the default), udp or icmp")
      ->type_name("NAME")
      ->needs(ends);
  check.add_flag("--json", as_json, "Print JSON");
  CLI::App& exec =
      add_running_command(app, "exec", "Start the services, and run a command on a host", arguments);
  exec.add_option("HOST", host, "The host")->required();
  exec.add_option("COMMAND", command, "The command and its arguments, after --")->required();
  CLI::App& shell =
      add_running_command(app, "shell", "Start the services, and open a shell on a host", arguments);
  shell.add_option("HOST", host, "The host")->required();
  SweepArguments sweep_arguments;
  CLI::App& sweep = add_sweep(app, sweep_arguments);

  std::string folder = ".";
  bool as_trace = false;
  CLI::App& report = *app.add_subcommand("report", "Write report.html for a run or a sweep");
  report.add_option("DIR", folder, "Its results folder")->required();
  report.add_flag("--trace", as_trace, "Write trace.json, a run's timeline for Perfetto, instead");

  std::optional<std::int64_t> hosts_per_site;
  CLI::App& importing = *app.add_subcommand("import", "Print a foreign topology as an experiment file");
  importing.add_option("FILE", arguments.experiment.file, "SimGrid XML, GraphML or GML")->required();
  importing.add_option("--hosts-per-site", hosts_per_site, "Hosts on each node of a graph (default 1)")
      ->type_name("N");
  std::optional<std::string> example_name;
  CLI::App& example = *app.add_subcommand("example", "List the examples, or copy one out");
  example.add_option("NAME", example_name, "The example");
  example.add_option("DIR", folder, "Where to put it (default: here)");

  app.add_subcommand("doctor", "Say what this machine can do, and how to mend what it cannot")
      ->add_flag("--calls", list_calls, "List the system calls that vgrid intercepts");

  std::vector<std::string> names;
  for (const CLI::App* known : app.get_subcommands({})) names.push_back(known->get_name());
  if (count > 1 && words[1][0] != '-' && std::ranges::count(names, words[1]) == 0) {
    throw InputError(
        fmt::format("unknown command \"{}\"{} (see `vgrid --help`)", words[1], suggestion(words[1], names)));
  }
  if (count == 1) {
    fmt::print(stderr, "{}", app.help());
    return kBadInput;
  }
  try {
    app.parse(count, words);
  } catch (const CLI::ParseError& error) {
    return app.exit(error) == 0 ? kSucceeded : kBadInput;
  }
  if (run) return run_command(arguments);
  if (replay) return replay_command(replay_arguments, arguments);
  if (check) return check_command(arguments.experiment, arguments.workers, path, as_json);
  if (exec || shell) return exec_command(arguments, host, command);
  if (sweep) return sweep_command(sweep_arguments);
  if (report) return report_command(folder, as_trace);
  if (example) return example_command(example_name, folder);
  if (importing) return import_command(arguments.experiment.file, hosts_per_site);
  if (!list_calls) return doctor_command();
  fmt::print("{}", describe_calls());
  return kSucceeded;
}

}  // namespace
}  // namespace vgrid

int main(int count, char** words) {
  try {
    return vgrid::obey(count, words);
  } catch (const vgrid::Interrupted&) {
    return vgrid::kInterrupted;
  } catch (const std::exception& error) {
    return vgrid::give_up(error);
  }
}
