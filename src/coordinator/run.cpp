#include "coordinator/run.h"

#include <fmt/format.h>
#include <malloc.h>
#include <sys/resource.h>

#include <algorithm>

#include "coordinator/call_calibration.h"
#include "coordinator/checkpoints.h"
#include "coordinator/pacer.h"
#include "coordinator/rounds.h"
#include "coordinator/script_player.h"
#include "coordinator/shutdown.h"
#include "coordinator/watchdog.h"
#include "core/cycle_counter.h"
#include "core/errors.h"
#include "core/interrupt.h"
#include "core/quantity.h"
#include "interpose/calls/table.h"
#include "virtualizer/core_pinning.h"

namespace vgrid {
namespace {

using Status = RunReport::Status;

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

// Large buffers come and go with each chunk of a transfer, and fresh pages cost more than the copying.
void keep_freed_memory() {
  mallopt(M_MMAP_THRESHOLD, 8 << 20);
  mallopt(M_TRIM_THRESHOLD, 32 << 20);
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
  Run(const Experiment& experiment, Recorder& recorder, const RunOptions& options, const PinnedCore& core,
      RunReport& report)
      : experiment_(experiment),
        options_(options),
        report_(report),
        hosts_(experiment, recorder, options, core),
        worker_(hosts_.worker()),
        events_(worker_.events),
        console_(options.on_console ? std::make_unique<Console>(worker_) : nullptr),
        pacer_(worker_, experiment, console_.get()),
        agenda_(experiment, hosts_, console_.get(), report),
        script_(experiment, hosts_, agenda_) {
    if (options.peers) rounds_.emplace(experiment, options, hosts_, agenda_);
  }

  void go() {
    try {
      hosts_.bring_in_real_stacks();
      while (rounds_ ? take_round() : take_step()) show_progress();
      hosts_.check_all();
      if (rounds_) rounds_->check_shared_folder();
    } catch (const Interrupted&) {
      agenda_.break_off(Status::interrupted, "interrupted");
    } catch (const std::exception&) {
      report_.end = events_.now();
      hosts_.hand_in(elapsed());
      throw;
    }
    agenda_.close();
    hosts_.hand_in(elapsed());
    if (!rounds_) credit_jobs(report_.instances);
    if (report_.status != Status::interrupted && std::ranges::any_of(experiment_.tasks, &Task::is_service))
      stop_services();
  }

 private:
  Instant next_time() const { return std::min(events_.next_time(), script_.next_time()); }

  Outlook outlook() const {
    return {next_time(),
            std::max(worker_.last_turn, last_news_),
            agenda_.is_idle() && events_.timers_set() == worker_.repeated_timeouts && script_.only_repeats(),
            std::max(worker_.last_turn, agenda_.last_change()),
            worker_.repeated_timeouts > 0,
            worker_.threads_spinning > 0,
            events_.now()};
  }

  // These two return whether the run goes on.
  bool take_step() {
    throw_if_interrupted();
    const Outlook own = outlook();
    if (ends_at_once(own)) return false;
    if (!pacer_.await(std::min(own.next, limit_))) return true;
    if (ends_at_limit(own)) return false;
    run_next();
    return true;
  }

  bool take_round() {
    const Outlook all = rounds_->meet(outlook());
    if (ends_at_once(all)) return false;
    for (; !pacer_.await(std::min(all.next, limit_)); show_progress()) throw_if_interrupted();
    if (ends_at_limit(all)) return false;
    for (Instant next;
         (next = next_time()) < std::min(rounds_->horizon(), agenda_.closing_time()) && next <= limit_;) {
      throw_if_interrupted();
      if (pacer_.await(next)) run_next();
      show_progress();
    }
    return true;
  }

  bool ends_at_once(const Outlook& outlook) {
    if (const Instant closing = agenda_.closing_time(); closing != kNever) {
      if (outlook.next < closing && outlook.next <= limit_) return false;
      agenda_.conclude();
      stop_time_ = closing;
      return true;
    }
    if (!outlook.is_quiet || outlook.next - outlook.last_activity <= kStandstill || pacer_.expects_input())
      return false;
    // A program may be counting its timeouts. That is ruled out only where another has spun on it for the
    // whole day.
    if (outlook.has_repeated_timeouts && !outlook.has_spinning_thread) return false;
    agenda_.break_off(Status::deadlock, "everything waits for ever");
    // The clock may have run on for a day, in which threads that spin have kept their cores.
    report_.end = outlook.last_progress;
    hosts_.end_at(report_.end);
    stop_time_ = later(std::max(later(outlook.last_activity, kStandstill), outlook.now), 1ns);
    return true;
  }

  bool ends_at_limit(const Outlook& outlook) {
    if (outlook.next <= limit_) return false;
    events_.skip_to(limit_);
    stop_time_ = later(limit_, experiment_.time.control_delay);
    agenda_.break_off(Status::timeout,
                      "the time limit of " + to_text(experiment_.time.limit) + " was reached");
    return true;
  }

  // The script and the pace have ended with the run.
  void stop_services() {
    // After a deadlock, the hosts' accounts were read as of an earlier time. Their work must take time again.
    hosts_.end_at(kNever);
    const Shutdown shutdown(experiment_, hosts_, agenda_, report_.instances, stop_time_);
    try {
      for (;;) {
        // The round may bring the notice that settles the end.
        const Instant next = rounds_ ? rounds_->meet({events_.next_time()}).next : events_.next_time();
        if (next >= shutdown.end()) break;
        while (events_.next_time() < std::min(rounds_ ? rounds_->horizon() : kNever, shutdown.end())) {
          throw_if_interrupted();
          worker_.step();
          show_progress();
        }
      }
    } catch (const Interrupted&) {
      worker_.recorder.not_repeatable("the services were killed before they had stopped");
    }
    agenda_.drain();
  }

  void check_for_livelock() {
    if (!watchdog_.sees_livelock({events_.now(), worker_.progress, worker_.steps, elapsed()})) return;
    const auto& [host, thread, number] = worker_.last_call;
    throw MachineError(
        fmt::format("vgrid has been stuck at {:.9f} s for {} s of real time, which is a fault of its own.{}",
                    to_seconds(events_.now()), Watchdog::kPatience / 1s,
                    number < 0 ? ""
                               : fmt::format(" The last call that it handled was {} of thread {} on {}",
                                             call_name(number), thread, experiment_.grid.name_of(host))));
  }

  void run_next() {
    if (const Instant due = script_.next_time(); due <= events_.next_time()) {
      events_.skip_to(due);
      if (!script_.only_repeats()) last_news_ = due;
      script_.play_next();
    } else {
      worker_.step();
    }
  }

  Duration elapsed() const { return RealClock::now() - started_; }

  void show_progress() {
    if (RealClock::roughly() < next_progress_) return;
    next_progress_ = RealClock::now() + 200ms;
    check_for_livelock();
    hosts_.check_spawner();
    if (options_.checkpoint && !worker_.is_stopping && checkpoints_.is_due(elapsed())) {
      hosts_.hand_in(elapsed());
      options_.checkpoint(Checkpoints::cut_short(report_, events_.now(), elapsed()));
    }
    const Ledger& ledger = agenda_.ledger();
    if (options_.progress)
      options_.progress({events_.now(), elapsed(), ledger.jobs_ended(), ledger.jobs(), report_.instances});
  }

  const Experiment& experiment_;
  const RunOptions& options_;
  RunReport& report_;
  RealClock::time_point started_ = RealClock::now();
  RealClock::time_point next_progress_ = started_;
  Checkpoints checkpoints_;
  Hosts hosts_;
  Worker& worker_;
  EventQueue& events_;
  std::unique_ptr<Console> console_;
  Pacer pacer_;
  Agenda agenda_;
  ScriptPlayer script_;
  std::optional<Rounds> rounds_;
  Instant limit_{experiment_.time.limit};
  /// When the script last did something for the first time.
  Instant last_news_{};
  /// When the first services are stopped. It is the same on every worker.
  Instant stop_time_{};
  Watchdog watchdog_;
};

}  // namespace

void calibrate(Experiment& experiment) {
  if (experiment.cpu == CpuMode::measured) measure_call_costs(experiment.call_costs);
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
  keep_freed_memory();
  try {
    const PinnedCore core;
    if (core.is_shared() && experiment.cpu == CpuMode::measured) {
      recorder.warn(
          "other runs or workers have taken every core, so this one shares one and its measured times are "
          "noisier");
    }
    Run(experiment, recorder, options, core, report).go();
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
