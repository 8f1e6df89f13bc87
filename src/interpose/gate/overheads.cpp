#include "interpose/gate/overheads.h"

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

namespace vgrid {

/// Shared with the child.
struct Tally {
  std::atomic<bool> enough;
  /// The time in which it has run its own code.
  std::atomic<Duration> own_time;
};

namespace {

constexpr int kRounds = 200;
constexpr int kSlices = 60;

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
    send_message(channel, "door", {&listener, 1});
    if (!receive_message(channel)) _exit(1);
    syscall(SYS_getppid);
    count_own_time(tally);
    prctl(PR_SET_TSC, PR_TSC_SIGSEGV);
    for (int i = 0; i <= kRounds; ++i) read_cycle_counter();
    for (;;) syscall(SYS_getppid);
  } catch (const MachineError&) {
    _exit(1);
  }
}

template <class Call>
Duration time_native(Call call) {
  constexpr int kBatch = 20;
  Duration least = Duration::max();
  for (int batch = 0; batch < 10; ++batch) {
    const auto start = RealClock::now();
    for (int i = 0; i < kBatch; ++i) call();
    least = std::min<Duration>(least, (RealClock::now() - start) / kBatch);
  }
  return least;
}

std::shared_ptr<Tally> shared_tally() {
  void* page = mmap(nullptr, sizeof(Tally), PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
  if (page == MAP_FAILED) throw_errno("map a page");
  return {new (page) Tally{}, [](Tally* done) { munmap(done, sizeof *done); }};
}

}  // namespace

/// The child, and the rounds that lead it through `be_timed`.
class OverheadGauge::Subject {
 public:
  explicit Subject(Vigil& vigil) : vigil_(vigil) {
    const Trap trap{SYS_getppid};
    const Filter filter({&trap, 1});
    const pid_t child = checked(fork(), "start a process");
    if (child == 0) be_timed(filter, channel_.second.get(), *tally_);
    thread_ = Tracee(child);
    channel_.second = {};
  }

  Subject(const Subject&) = delete;

  ~Subject() {
    kill(thread_.tid(), SIGKILL);
    thread_.reap();
  }

  Overheads measure_all() {
    auto greeting = receive_message(channel_.first.get());
    if (!greeting)
      throw MachineError("cannot install a seccomp filter with user notification (Linux 6.1 has it)");
    door_ = Door(std::move(greeting->fds.at(0)));
    thread_.seize();
    send_message(channel_.first.get(), "go");
    timespec ignored{};
    Overheads overheads{
        .native_call = time_native([] { syscall(SYS_getppid); }),
        .fast_reading = time_native([&] { syscall(SYS_clock_gettime, CLOCK_PROCESS_CPUTIME_ID, &ignored); })};
    await_call();
    overheads.slice_end = time_slice_ends();
    // The child is about to do so too.
    give_up_cycle_counter();
    overheads.fault = time_faults();
    overheads.call = time_calls(kRounds);
    const Duration call_and_stop = median_cost(kRounds, [this] {
      stop_after_call();
      thread_.resume();
      await_call();
    });
    overheads.stop = std::max(call_and_stop - overheads.call, 0ns);
    return overheads;
  }

  Duration time_calls(int rounds) {
    return median_cost(rounds, [this] {
      door_.answer(ticket_, 0);
      await_call();
    });
  }

 private:
  /// The time that the child counts as its own is no overhead.
  template <class Round>
  Duration median_cost(int rounds, Round round) const {
    const auto spent = [this] { return cpu_time_of(thread_.tid()) - tally_->own_time.load(); };
    std::vector<Duration> costs;
    Duration before = spent();
    for (int i = 0; i < rounds; ++i) {
      round();
      const Duration after = spent();
      costs.push_back(after - std::exchange(before, after));
    }
    std::ranges::sort(costs);
    return std::max(costs[rounds / 2], 0ns);
  }

  void await_call() {
    for (;;) {
      const Vigil::Signs signs = vigil_.wait(&door_, RealClock::now() + 60s);
      if (const auto arrival = signs.call ? door_.receive() : std::nullopt) {
        ticket_ = arrival->ticket;
        return;
      }
      const auto stop = thread_.poll();
      if (stop && stop->kind == Stop::Kind::died) throw MachineError("the calibration process was killed");
      if (stop) thread_.resume();
    }
  }

  void stop_after_call() const {
    thread_.interrupt();
    door_.answer(ticket_, 0);
    thread_.wait();
  }

  Duration time_slice_ends() {
    stop_after_call();
    return median_cost(kSlices, [this] {
      thread_.resume();
      const auto deadline = RealClock::now() + 100us;
      while (!vigil_.wait(nullptr, deadline).deadline) {
      }
      thread_.interrupt();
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
    await_call();
    return cost;
  }

  Vigil& vigil_;
  std::shared_ptr<Tally> tally_ = shared_tally();
  FdPair channel_ = socket_pair(SOCK_SEQPACKET);
  Tracee thread_{0};
  Door door_{Fd()};
  Door::Ticket ticket_{};
};

OverheadGauge::OverheadGauge(Vigil& vigil)
    : subject_(std::make_unique<Subject>(vigil)), first_(subject_->measure_all()), current_(first_) {}

OverheadGauge::~OverheadGauge() = default;

const Overheads& OverheadGauge::current() {
  constexpr int kTurnsBetweenLooks = 256;
  constexpr int kRoundsInLook = 7;
  if (++turns_ % kTurnsBetweenLooks != 0 || first_.call == 0s) return current_;
  give_up_cycle_counter();
  const Duration call = subject_->time_calls(kRoundsInLook);
  const double drift = to_seconds(call) / to_seconds(first_.call);
  return current_ = {call,
                     scaled(first_.native_call, drift),
                     scaled(first_.stop, drift),
                     scaled(first_.slice_end, drift),
                     scaled(first_.fault, drift),
                     first_.fast_reading};
}

}  // namespace vgrid
