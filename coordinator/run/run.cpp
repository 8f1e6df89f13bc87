#include "coordinator/run/run.h"

#include <fmt/format.h>
#include <malloc.h>
#include <sys/resource.h>

#include <algorithm>
#include <cmath>

#include "coordinator/jobs/shutdown.h"
#include "coordinator/run/call_calibration.h"
#include "coordinator/run/periodic_flush.h"
#include "coordinator/run/script_player.h"
#include "coordinator/sync/pacer.h"
#include "coordinator/sync/shared_folder.h"
#include "coordinator/sync/watchdog.h"
#include "coordinator/sync/windows.h"
#include "core/cycle_counter.h"
#include "core/errors.h"
#include "core/interrupt.h"
#include "core/quantity.h"
#include "interpose/trace/syscall_name.h"
#include "virtualizer/host/core_pinning.h"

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
        runner_(experiment, worker_, hosts_, console_.get(), report),
        script_(experiment, hosts_, runner_, report) {
    if (options.peers) join(*options.peers);
  }

  void go() {
    try {
      hosts_.bring_in_real_stacks();
      hosts_.start_file_servers();
      while (windows_ ? run_window() : take_step()) show_progress();
      hosts_.check_all();
      // A guest may still hold open what it has made there.
      if (shared_folder_) shared_folder_->check_use();
    } catch (const Interrupted&) {
      runner_.break_off(Status::interrupted, "interrupted");
    } catch (const std::exception&) {
      report_.end = events_.now();
      hosts_.flush(elapsed());
      throw;
    }
    runner_.close();
    hosts_.flush(elapsed());
    if (!windows_) credit_jobs(report_.instances);
    if (options_.shell && !is_interrupted()) {
      *options_.shell_status = hosts_.run_shell(*options_.shell);
    } else if (report_.status != Status::interrupted &&
               std::ranges::any_of(experiment_.tasks, &Task::is_service)) {
      stop_services();
    }
    hosts_.close();
  }

 private:
  void join(Peers& peers) {
    shared_folder_.emplace(options_.folders, worker_.recorder);
    windows_.emplace(
        peers, worker_, hosts_.network().outbox(),
        Windows::Receivers{[this](const JobEvent& event) { runner_.receive(event); },
                           [this](std::string bytes) { hosts_.network().receive(std::move(bytes)); }},
        [this] { shared_folder_->check_use(); });
    runner_.on_event = [this](const JobEvent& event) {
      windows_->send(event, later(event.at, experiment_.time.control_delay));
    };
  }

  Instant next_time() const { return std::min(events_.next_time(), script_.next_time()); }

  NextEventReport next_event_report() const {
    return {next_time(),
            std::max(worker_.liveness.last_turn, last_new_step_),
            runner_.is_idle() && events_.timers_set() == worker_.liveness.repeated_timeouts &&
                script_.only_repeats(),
            std::max(worker_.liveness.last_turn, runner_.last_change()),
            worker_.liveness.repeated_timeouts > 0,
            worker_.liveness.threads_spinning > 0,
            events_.now()};
  }

  // These two return whether the run goes on.
  bool take_step() {
    throw_if_interrupted();
    const NextEventReport own = next_event_report();
    if (ends_at_once(own)) return false;
    if (!pacer_.await(std::min(own.next, limit_))) return true;
    if (ends_at_limit(own)) return false;
    run_next(runner_.closing_time());
    return true;
  }

  bool run_window() {
    const NextEventReport all = windows_->exchange(next_event_report());
    if (ends_at_once(all)) return false;
    for (; !pacer_.await(std::min(all.next, limit_)); show_progress()) throw_if_interrupted();
    if (ends_at_limit(all)) return false;
    for (Instant next, end;
         (next = next_time()) < (end = std::min(windows_->lbts(), runner_.closing_time())) &&
         next <= limit_;) {
      throw_if_interrupted();
      if (pacer_.await(next)) run_next(end);
      show_progress();
    }
    return true;
  }

  bool ends_at_once(const NextEventReport& next_event_report) {
    if (const Instant closing = runner_.closing_time(); closing != kNever) {
      if (next_event_report.next < closing && next_event_report.next <= limit_) return false;
      runner_.conclude();
      stop_time_ = closing;
      return true;
    }
    if (!next_event_report.is_quiet ||
        next_event_report.next - next_event_report.last_activity <= kStandstill || pacer_.expects_input())
      return false;
    // A program that only times out again and again may be counting those timeouts, and give up in the end.
    // We take it for stuck only if another thread has been spinning all that time.
    if (next_event_report.has_repeated_timeouts && !next_event_report.has_spinning_thread) return false;
    runner_.break_off(Status::deadlock, "everything waits for ever");
    // The clock may have run on for a day, in which threads that spin have kept their cores.
    report_.end = next_event_report.last_progress;
    hosts_.end_at(report_.end);
    stop_time_ =
        later(std::max(later(next_event_report.last_activity, kStandstill), next_event_report.now), 1ns);
    return true;
  }

  bool ends_at_limit(const NextEventReport& next_event_report) {
    if (next_event_report.next <= limit_) return false;
    events_.skip_to(limit_);
    if (options_.until == limit_) {
      runner_.break_off(Status::interrupted, "stopped, as --until asks");
      return true;
    }
    stop_time_ = later(limit_, experiment_.time.control_delay);
    runner_.break_off(Status::timeout,
                      "the time limit of " + to_text(experiment_.time.limit) + " was reached");
    return true;
  }

  // The run's events and its pace no longer apply while the services stop.
  void stop_services() {
    // After a deadlock, the hosts' accounts were read as of an earlier time. Their work must take time again.
    hosts_.end_at(kNever);
    const Shutdown shutdown(experiment_, worker_, hosts_, runner_, report_.instances, stop_time_);
    try {
      for (;;) {
        // The exchange may bring the event of the last service's end.
        const Instant next = windows_ ? windows_->exchange({events_.next_time()}).next : events_.next_time();
        if (next >= shutdown.end()) break;
        while (events_.next_time() < std::min(windows_ ? windows_->lbts() : kNever, shutdown.end())) {
          throw_if_interrupted();
          worker_.step();
          show_progress();
        }
      }
    } catch (const Interrupted&) {
      worker_.recorder.not_repeatable("the services were killed before they had stopped");
    }
    runner_.drain();
  }

  void check_for_livelock() {
    if (!watchdog_.sees_livelock({events_.now(), worker_.liveness.progress, worker_.steps, elapsed()}))
      return;
    const auto& [host, thread, number] = worker_.liveness.last_call;
    throw MachineError(
        fmt::format("vgrid has been stuck at {:.9f} s for {} s of real time, which is a fault of its own.{}",
                    to_seconds(events_.now()), Watchdog::kPatience / 1s,
                    number < 0 ? ""
                               : fmt::format(" The last call that it handled was {} of thread {} on {}",
                                             call_name(number), thread, experiment_.grid.name_of(host))));
  }

  // Until `end`, nothing comes from other workers, and the run goes on.
  void run_next(Instant end) {
    if (const Instant due = script_.next_time(); due <= events_.next_time()) {
      events_.skip_to(due);
      if (!script_.only_repeats()) last_new_step_ = due;
      script_.play_next();
    } else {
      if (!pacer_.follows_real_time()) worker_.horizon = std::min({end, due, limit_});
      worker_.step();
      worker_.horizon = {};
    }
  }

  Duration elapsed() const { return RealClock::now() - started_; }

  void show_progress() {
    if (RealClock::roughly() < next_progress_) return;
    next_progress_ = RealClock::now() + 200ms;
    check_for_livelock();
    hosts_.check_spawner();
    if (options_.save && !worker_.is_stopping && periodic_flush_.is_due(elapsed())) {
      hosts_.flush(elapsed());
      options_.save(PeriodicFlush::cut_short(report_, events_.now(), elapsed()));
    }
    const DependencyTracker& dependencies = runner_.dependencies();
    if (options_.progress)
      options_.progress(
          {events_.now(), elapsed(), dependencies.jobs_ended(), dependencies.jobs(), report_.instances});
  }

  const Experiment& experiment_;
  const RunOptions& options_;
  RunReport& report_;
  RealClock::time_point started_ = RealClock::now();
  RealClock::time_point next_progress_ = started_;
  PeriodicFlush periodic_flush_;
  Hosts hosts_;
  Worker& worker_;
  EventQueue& events_;
  std::unique_ptr<Console> console_;
  Pacer pacer_;
  JobRunner runner_;
  ScriptPlayer script_;
  // Only in a run with several workers.
  std::optional<SharedFolder> shared_folder_;
  std::optional<Windows> windows_;
  Instant limit_ = std::min(Instant(experiment_.time.limit), options_.until.value_or(kNever));
  /// When the script last did something for the first time.
  Instant last_new_step_{};
  /// When the first services are stopped. It is the same on every worker.
  Instant stop_time_{};
  Watchdog watchdog_;
};

}  // namespace

void calibrate(Experiment& experiment) {
  if (experiment.cpu == CpuMode::measured) measure_call_costs(experiment.call_costs);
  if (experiment.core_flop_rate || !names_a_flop_rate(experiment)) return;
  // A round number comes back from resolved.yaml as the very same.
  experiment.core_flop_rate =
      experiment.cpu == CpuMode::fixed ? kNominalFlopRate : std::round(measure_flop_rate() / 1e6) * 1e6;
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
