#include "interpose/trace/overheads.h"

#include <fcntl.h>
#include <sched.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <algorithm>
#include <atomic>
#include <memory>

#include "core/errors.h"
#include "interpose/trace/debug_registers.h"
#include "interpose/trace/slice_alarm.h"

namespace vgrid {

/// Shared with the child.
struct Tally {
  std::atomic<bool> enough;
  /// The time in which it has run its own code.
  std::atomic<Duration> own_time;
  std::atomic<std::uint64_t> watched;
};

namespace {

constexpr int kRounds = 100;
constexpr int kSlices = 40;

// A gap between two readings of the clock is time that something else took.
void count_own_time(Tally& tally) {
  for (auto last = std::chrono::steady_clock::now(); !tally.enough;) {
    const auto now = std::chrono::steady_clock::now();
    if (now - last < 2us)
      tally.own_time.store(tally.own_time.load() + (now - last), std::memory_order_relaxed);
    last = now;
  }
}

[[noreturn]] void be_timed(const Filter& filter, int channel, Tally& tally) {
  try {
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0);
    // Linux may schedule each session as a group, and a switch between groups costs more.
    setsid();
    const sched_param priority{};
    sched_setscheduler(0, SCHED_BATCH, &priority);
    const int listener = filter.install();
    send_message(channel, "listener", {&listener, 1});
    if (!receive_message(channel)) _exit(1);
    syscall(SYS_getppid);
    count_own_time(tally);
    prctl(PR_SET_TSC, PR_TSC_SIGSEGV);
    for (int i = 0; i <= kRounds; ++i) read_cycle_counter();
    for (int i = 0; i <= kRounds; ++i) stop_for_tracer();
    for (int i = 0; i < kRounds; ++i) ++tally.watched;
    for (;;) syscall(SYS_getppid);
  } catch (const MachineError&) {
    _exit(1);
  }
}

std::shared_ptr<Tally> shared_tally() {
  void* page = mmap(nullptr, sizeof(Tally), PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
  if (page == MAP_FAILED) throw_errno("map a page");
  return {new (page) Tally{}, [](Tally* done) { munmap(done, sizeof *done); }};
}

}  // namespace

/// The child, and the rounds that lead it through `be_timed`.
class OverheadMeter::Subject {
 public:
  explicit Subject(TraceeWaiter& tracee_waiter) : tracee_waiter_(tracee_waiter) {
    const Trap trap{SYS_getppid};
    const Filter filter({&trap, 1});
    const pid_t child = checked(fork(), "start a process");
    if (child == 0) be_timed(filter, channel_.second.get(), *tally_);
    thread_ = Tracee(child);
    channel_.second = {};
  }

  Subject(const Subject&) = delete;

  ~Subject() {
    // A child that has been reaped may have left its id to another process.
    if (const auto stop = thread_.poll();
        !stop || (stop->kind != Stop::Kind::died && stop->kind != Stop::Kind::vanished))
      kill(thread_.tid(), SIGKILL);
    thread_.reap();
  }

  Overheads measure_all() {
    auto greeting = receive_message(channel_.first.get());
    if (!greeting)
      throw MachineError("cannot install a seccomp filter with user notification (Linux 6.1 has it)");
    listener_.emplace(store_.keep(std::move(greeting->fds.at(0))));
    thread_.seize();
    send_message(channel_.first.get(), "go");
    timespec ignored{};
    const FdPair stand_in = socket_pair(SOCK_STREAM);
    Overheads overheads{.fast_reading = time_each(
                            20, [&] { syscall(SYS_clock_gettime, CLOCK_PROCESS_CPUTIME_ID, &ignored); }),
                        .stand_in = time_transfers(stand_in.first.get(), stand_in.second.get())};
    await_call();
    overheads.slice_end = time_slice_ends();
    overheads.alarm_ring = time_alarm_rings();
    // The child is about to give up the counter too.
    give_up_cycle_counter();
    overheads.fault = time_faults();
    overheads.breakpoint = time_traps();
    overheads.watchpoint = time_watchpoints(overheads.breakpoint);
    overheads.call = time_calls(kRounds);
    if (SliceAlarm alarm; alarm.set(thread_.tid(), 1s))
      overheads.alarm = std::max(time_calls(kRounds) - overheads.call, 0ns);
    overheads.alarm_ring = std::max(overheads.alarm_ring - overheads.alarm, 0ns);
    overheads.stop_to_call = median_cost(
        kRounds, [this] { resume_until_call(); }, [this] { stop_after_call(); });
    const Duration call_and_stop = median_cost(kRounds, [this] {
      stop_after_call();
      resume_until_call();
    });
    overheads.stop = std::max(call_and_stop - overheads.call, 0ns);
    return overheads;
  }

  Duration time_calls(int rounds) {
    return median_cost(rounds, [this] {
      listener_->answer(notification_, 0);
      await_call();
    });
  }

 private:
  /// The time that the child counts as its own is no overhead. Nor is that of `prepare`, which comes before
  /// each round.
  template <class Round>
  Duration median_cost(int rounds, Round round, const std::function<void()>& prepare = nullptr) const {
    const auto spent = [this] { return Kernel::real().cpu_time(thread_.tid()) - tally_->own_time.load(); };
    std::vector<Duration> costs;
    for (int i = 0; i < rounds; ++i) {
      if (prepare) prepare();
      const Duration before = spent();
      round();
      costs.push_back(spent() - before);
    }
    return std::max(median_of(std::move(costs)), 0ns);
  }

  void resume_until_call() {
    thread_.resume();
    await_call();
  }

  void await_call() {
    for (;;) {
      const TraceeWaiter::Ready ready = tracee_waiter_.wait(&*listener_, RealClock::now() + 100ms);
      if (const auto arrival = ready.call ? listener_->receive() : std::nullopt) {
        notification_ = arrival->id;
        return;
      }
      const auto stop = thread_.poll();
      if (stop && (stop->kind == Stop::Kind::died || stop->kind == Stop::Kind::vanished))
        throw MachineError("the calibration process has been killed from outside the run");
      if (stop) thread_.resume();
    }
  }

  void stop_after_call() const {
    thread_.interrupt();
    listener_->answer(notification_, 0);
    thread_.wait();
  }

  Duration time_slice_ends() {
    stop_after_call();
    return median_cost(kSlices, [this] {
      thread_.resume();
      const auto deadline = RealClock::now() + 100us;
      while (!tracee_waiter_.wait(nullptr, deadline).deadline) {
      }
      thread_.interrupt();
      thread_.wait();
    });
  }

  Duration time_alarm_rings() {
    SliceAlarm alarm;
    if (!alarm.set(thread_.tid(), 50us)) return {};
    return median_cost(kSlices, [&] {
      alarm.set(thread_.tid(), 50us);
      thread_.resume();
      thread_.wait();
    });
  }

  Duration time_faults() {
    const auto resume_past_fault = [this] {
      Registers registers(thread_);
      registers.complete_rdtsc(Instruction::rdtsc, 0);
      registers.store();
      thread_.resume();
    };
    tally_->enough = true;
    thread_.resume();
    thread_.wait();
    const Duration cost = median_cost(kRounds, [&] {
      resume_past_fault();
      thread_.wait();
    });
    resume_past_fault();
    thread_.wait();
    return cost;
  }

  Duration time_traps() {
    return median_cost(kRounds, [this] {
      thread_.resume();
      thread_.wait();
    });
  }

  Duration time_watchpoints(Duration fallback) {
    const auto word = reinterpret_cast<std::uint64_t>(&tally_->watched);
    DebugRegisters registers;
    const bool has_them = registers.change(thread_, DebugRegisters::of({}, {&word, 1}));
    const Duration cost = has_them ? time_traps() : fallback;
    registers.change(thread_, {});
    resume_until_call();
    return cost;
  }

  TraceeWaiter& tracee_waiter_;
  std::shared_ptr<Tally> tally_ = shared_tally();
  FdPair channel_ = socket_pair(SOCK_SEQPACKET);
  Tracee thread_{0};
  DescriptorStore store_{SIZE_MAX};
  std::optional<SeccompListener> listener_;
  SeccompListener::NotificationId notification_{};
};

OverheadMeter::OverheadMeter(TraceeWaiter& tracee_waiter)
    : subject_(std::make_unique<Subject>(tracee_waiter)), first_(subject_->measure_all()), current_(first_) {}

OverheadMeter::~OverheadMeter() = default;

const Overheads& OverheadMeter::current() {
  constexpr int kTurnsBetweenLooks = 256;
  constexpr int kRoundsInLook = 7;
  if (++turns_ % kTurnsBetweenLooks != 0 || first_.call == 0s) return current_;
  give_up_cycle_counter();
  // The child does not trap it, and a switch between threads that differ in this costs far more.
  regain_cpuid();
  const Duration call = subject_->time_calls(kRoundsInLook);
  const double drift = to_seconds(call) / to_seconds(first_.call);
  current_ = first_;
  for (const auto kind : {&Overheads::call, &Overheads::stop_to_call, &Overheads::stop,
                          &Overheads::breakpoint, &Overheads::watchpoint, &Overheads::slice_end,
                          &Overheads::fault, &Overheads::alarm, &Overheads::alarm_ring})
    current_.*kind = scaled(first_.*kind, drift);
  return current_;
}

}  // namespace vgrid
