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
namespace {

constexpr int kRounds = 200;
constexpr int kSlices = 60;

/// Shared with the child.
struct Tally {
  std::atomic<bool> enough;
  /// The time in which it has run its own code.
  std::atomic<Duration> own_time;
};

// A gap between two readings of the clock is time that something else took.
void count_own_time(Tally& tally) {
  for (auto last = Vigil::Clock::now(); !tally.enough;) {
    const auto now = Vigil::Clock::now();
    if (now - last < 2us)
      tally.own_time.store(tally.own_time.load() + (now - last), std::memory_order_relaxed);
    last = now;
  }
}

[[noreturn]] void be_timed(const Filter& filter, int channel, Tally& tally) {
  try {
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0);
    const sched_param priority{};
    sched_setscheduler(0, SCHED_BATCH, &priority);
    const int listener = filter.install();
    send_message(channel, "door", {&listener, 1});
    if (!receive_message(channel)) _exit(1);
    for (int i = 0; i <= 2 * kRounds; ++i) syscall(SYS_getppid);
    count_own_time(tally);
    prctl(PR_SET_TSC, PR_TSC_SIGSEGV);
    for (;;) read_cycle_counter();
  } catch (const MachineError&) {
    _exit(1);
  }
}

Duration time_native_call() {
  constexpr int kBatch = 20;
  Duration least = Duration::max();
  for (int batch = 0; batch < 10; ++batch) {
    const auto start = Vigil::Clock::now();
    for (int i = 0; i < kBatch; ++i) syscall(SYS_getppid);
    least = std::min<Duration>(least, (Vigil::Clock::now() - start) / kBatch);
  }
  return least;
}

/// The child, killed at the end of the scope.
struct Subject {
  Tracee tracee;
  ~Subject() {
    kill(tracee.tid(), SIGKILL);
    tracee.reap();
  }

  /// A round may return how much of its CPU time was not overhead.
  template <class Round>
  Duration median_cost(Round round, int rounds = kRounds) const {
    std::vector<Duration> costs;
    Duration before = cpu_time_of(tracee.tid());
    for (int i = 0; i < rounds; ++i) {
      if constexpr (std::is_void_v<decltype(round())>) {
        round();
      } else {
        before += round();
      }
      const Duration after = cpu_time_of(tracee.tid());
      costs.push_back(after - std::exchange(before, after));
    }
    std::ranges::sort(costs);
    return std::max(costs[rounds / 2], 0ns);
  }
};

}  // namespace

Overheads measure_overheads(Vigil& vigil) {
  const Trap trap{SYS_getppid};
  const Filter filter({&trap, 1});
  void* page = mmap(nullptr, sizeof(Tally), PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
  if (page == MAP_FAILED) throw_errno("map a page");
  const std::unique_ptr<Tally, void (*)(Tally*)> tally(new (page) Tally{},
                                                       [](Tally* done) { munmap(done, sizeof *done); });
  FdPair channel = socket_pair(SOCK_SEQPACKET);
  const pid_t child = checked(fork(), "start a process");
  if (child == 0) be_timed(filter, channel.second.get(), *tally);
  const Subject subject{Tracee(child)};
  channel.second = {};
  auto greeting = receive_message(channel.first.get());
  if (!greeting)
    throw MachineError("cannot install a seccomp filter with user notification (Linux 6.1 has it)");
  const Door door(std::move(greeting->fds.at(0)));
  const Tracee& thread = subject.tracee;
  thread.seize();
  send_message(channel.first.get(), "go");

  const auto next_call = [&] {
    for (;;) {
      const Vigil::Signs signs = vigil.wait(&door, Vigil::Clock::now() + 60s);
      if (const auto arrival = signs.call ? door.receive() : std::nullopt) return arrival->ticket;
      // A signal meant for vgrid, such as a terminal's resize, reaches the child too.
      const auto stop = thread.poll();
      if (stop && stop->kind == Stop::Kind::died) throw MachineError("the calibration process was killed");
      if (stop) thread.resume();
    }
  };
  Overheads overheads;
  overheads.native_call = time_native_call();
  Door::Ticket ticket = next_call();
  overheads.call = subject.median_cost([&] {
    door.answer(ticket, 0);
    ticket = next_call();
  });
  const Duration call_and_stop = subject.median_cost([&] {
    thread.interrupt();
    door.answer(ticket, 0);
    thread.wait();
    thread.resume();
    ticket = next_call();
  });
  overheads.stop = std::max(call_and_stop - overheads.call, 0ns);
  thread.interrupt();
  door.answer(ticket, 0);
  thread.wait();
  overheads.slice_end = subject.median_cost(
      [&] {
        const Duration before = tally->own_time;
        thread.resume();
        const auto deadline = Vigil::Clock::now() + 100us;
        while (!vigil.wait(nullptr, deadline).deadline) {
        }
        thread.interrupt();
        thread.wait();
        return tally->own_time.load() - before;
      },
      kSlices);
  tally->enough = true;
  thread.resume();
  thread.wait();
  overheads.fault = subject.median_cost([&] {
    thread.resume();
    thread.wait();
  });
  return overheads;
}

}  // namespace vgrid
