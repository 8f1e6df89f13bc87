#include "coordinator/run.h"

#include <fmt/format.h>
#include <sys/resource.h>

#include <algorithm>

#include "coordinator/agenda.h"
#include "coordinator/pacer.h"
#include "coordinator/script_player.h"
#include "core/interrupt.h"
#include "core/quantity.h"
#include "virtualizer/core_pinning.h"

namespace vgrid {
namespace {

using Status = RunReport::Status;
using RealClock = std::chrono::steady_clock;

/// Under `cpu: fixed` no time may depend on the machine, so a 1x core has this rate by definition.
constexpr double kNominalFlopRate = 5e9;
/// TCP probes a full window or an idle peer for ever. After this long with nothing else, no guest will move
/// again.
constexpr Duration kStandstill = 24h;

void allow_many_descriptors() {
  rlimit limit{};
  getrlimit(RLIMIT_NOFILE, &limit);
  limit.rlim_cur = limit.rlim_max;
  setrlimit(RLIMIT_NOFILE, &limit);
}

bool names_a_flop_rate(const Experiment& experiment) {
  bool found = false;
  const auto note = [&](const std::optional<Speed>& speed) { found = found || (speed && speed->flop_rate); };
  for (const Site& site : experiment.grid.sites) {
    for (const HostGroup& group : site.groups) note(group.spec.speed);
  }
  for (const Event& event : experiment.script.events) note(event.change.speed);
  for (const Trace& trace : experiment.script.traces) {
    for (const Trace::Point& point : trace.points) note(point.change.speed);
  }
  return found;
}

class Run {
 public:
  Run(const Experiment& experiment, Recorder& recorder, const RunOptions& options, RunReport& report)
      : experiment_(experiment),
        options_(options),
        report_(report),
        hosts_(experiment, recorder, options),
        worker_(hosts_.worker()),
        events_(worker_.events),
        console_(options.on_console ? std::make_unique<Console>(worker_) : nullptr),
        pacer_(worker_, experiment.time.pace, console_.get()),
        agenda_(experiment, hosts_, console_.get(), report),
        script_(experiment, hosts_, agenda_) {}

  void go() {
    try {
      while (advance()) show_progress();
    } catch (const Interrupted&) {
      stop(Status::interrupted, "interrupted");
    }
    agenda_.close();
  }

 private:
  /// Returns whether the run goes on.
  bool advance() {
    throw_if_interrupted();
    if (agenda_.is_over()) return false;
    const Instant limit(experiment_.time.limit);
    const Instant next = std::min(events_.next_time(), script_.next_time());
    const bool stands_still = next - std::max(worker_.last_turn, last_news_) > kStandstill &&
                              agenda_.is_idle() && events_.timers_set() == 0 && script_.only_repeats();
    if (stands_still && !pacer_.expects_input()) {
      stop(Status::deadlock, "everything waits for ever");
      return false;
    }
    if (!pacer_.await(std::min(next, limit))) return true;
    if (next > limit) {
      events_.skip_to(limit);
      stop(Status::timeout, "the time limit of " + to_text(experiment_.time.limit) + " was reached");
      return false;
    }
    if (next == script_.next_time()) {
      events_.skip_to(next);
      if (!script_.only_repeats()) last_news_ = next;
      script_.play_next();
    } else {
      worker_.step();
    }
    return true;
  }

  void stop(Status status, const std::string& reason) {
    // A failure that is still on its way to the coordinator came first.
    if (report_.status != Status::ok && status != Status::interrupted) return;
    agenda_.conclude(status, reason);
    if (status == Status::deadlock) report_.end = std::max(worker_.last_turn, agenda_.last_change());
  }

  void show_progress() {
    if (!options_.progress || RealClock::now() < next_progress_) return;
    next_progress_ = RealClock::now() + 200ms;
    options_.progress({events_.now(), RealClock::now() - started_, agenda_.jobs_ended(), agenda_.jobs()});
  }

  const Experiment& experiment_;
  const RunOptions& options_;
  RunReport& report_;
  RealClock::time_point started_ = RealClock::now();
  RealClock::time_point next_progress_ = started_;
  Hosts hosts_;
  Worker& worker_;
  EventQueue& events_;
  std::unique_ptr<Console> console_;
  Pacer pacer_;
  Agenda agenda_;
  ScriptPlayer script_;
  /// When the script last did something for the first time.
  Instant last_news_{};
};

}  // namespace

void calibrate(Experiment& experiment) {
  if (experiment.core_flop_rate || !names_a_flop_rate(experiment)) return;
  experiment.core_flop_rate = experiment.cpu == CpuMode::fixed ? kNominalFlopRate : measure_flop_rate();
}

RunReport run_experiment(const Experiment& experiment, Recorder& recorder, const RunOptions& options) {
  const auto started = RealClock::now();
  RunReport report{.instances = instances_of(experiment)};
  note_interrupts();
  // The worker writes to pipes in its guests' place.
  signal(SIGPIPE, SIG_IGN);
  allow_many_descriptors();
  try {
    const PinnedCore core;
    if (core.is_shared() && experiment.cpu == CpuMode::measured) {
      recorder.warn(
          "other runs have taken every core, so this one shares one and its measured times are noisier");
    }
    Run(experiment, recorder, options, report).go();
  } catch (const Interrupted&) {
    report.status = Status::interrupted;
    report.reason = "interrupted";
  } catch (const std::exception& error) {
    report.status = Status::failed;
    report.machine_failed = true;
    report.reason = error.what();
  }
  report.wall_time = RealClock::now() - started;
  return report;
}

}  // namespace vgrid
