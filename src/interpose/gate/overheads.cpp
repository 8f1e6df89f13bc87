#include "interpose/gate/overheads.h"

#include <fcntl.h>
#include <sched.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <algorithm>

#include "core/errors.h"

namespace vgrid {
namespace {

constexpr int kRounds = 200;

[[noreturn]] void be_timed(const Filter& filter, int channel) {
  try {
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0);
    const sched_param priority{};
    sched_setscheduler(0, SCHED_BATCH, &priority);
    const int listener = filter.install();
    send_message(channel, "door", {&listener, 1});
    if (!receive_message(channel)) _exit(1);
    for (int i = 0; i <= 2 * kRounds; ++i) syscall(SYS_getppid);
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

  template <class Round>
  Duration median_cost(Round round) const {
    std::vector<Duration> costs;
    Duration before = cpu_time_of(tracee.tid());
    for (int i = 0; i < kRounds; ++i) {
      round();
      const Duration after = cpu_time_of(tracee.tid());
      costs.push_back(after - std::exchange(before, after));
    }
    std::ranges::sort(costs);
    return costs[kRounds / 2];
  }
};

}  // namespace

Overheads measure_overheads(Vigil& vigil) {
  const Trap trap{SYS_getppid};
  const Filter filter({&trap, 1});
  FdPair channel = socket_pair(SOCK_SEQPACKET);
  const pid_t child = checked(fork(), "start a process");
  if (child == 0) be_timed(filter, channel.second.get());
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
  door.answer(ticket, 0);
  thread.wait();
  overheads.fault = subject.median_cost([&] {
    thread.resume();
    thread.wait();
  });
  return overheads;
}

}  // namespace vgrid
