// A host with no real guests: fakes for the kernel, the hardware and the scheduler.
#pragma once

#include <sys/ptrace.h>
#include <sys/user.h>

#include <cstring>
#include <deque>

#include "core/null_recorder.h"
#include "interpose/task/signals.h"
#include "virtualizer/host/shared_resource.h"

namespace vgrid {

/// Keeps what a test says of each thread, and notes what is done to it.
struct FakeKernel : Kernel {
  long ptrace(int request, pid_t tid, std::uint64_t, const void* data) override {
    if (request == PTRACE_GETREGS)
      std::memcpy(const_cast<void*>(data), &registers[tid], sizeof registers[tid]);
    if (request == PTRACE_SETREGS) std::memcpy(&registers[tid], data, sizeof registers[tid]);
    if (request == PTRACE_GETSIGINFO) std::memcpy(const_cast<void*>(data), &signal_info, sizeof signal_info);
    if (request == PTRACE_INTERRUPT) actions.emplace_back("interrupt");
    if (request == PTRACE_CONT) actions.push_back("resume " + std::to_string(reinterpret_cast<long>(data)));
    return 0;
  }
  std::optional<Stop> wait(pid_t, int) override {
    if (stops.empty()) return std::nullopt;
    const Stop next = stops.front();
    stops.pop_front();
    return next;
  }
  ThreadStatus status(pid_t tid) override {
    ThreadStatus found = statuses.at(tid);
    found.shared_pending = shared_pending[found.process];
    return found;
  }
  void send_signal(pid_t process, pid_t thread, int signal, const siginfo_t*) override {
    (thread ? statuses.at(thread).pending : shared_pending[process]) |= signal_bit(signal);
  }
  Duration cpu_time(pid_t) override { return cpu_clock; }

  std::map<pid_t, ThreadStatus> statuses;
  std::map<pid_t, SignalSet> shared_pending;
  std::map<pid_t, user_regs_struct> registers;
  std::deque<Stop> stops;
  siginfo_t signal_info{};
  Duration cpu_clock{};
  std::vector<std::string> actions;
};

/// Has the real model of cores, and nothing else.
struct FakeHardware : HostModel {
  FakeHardware(EventQueue& events, int count, double speed)
      : about{.name = "fake", .cores = count, .speed = speed}, cores(events, Owner(), count) {}

  const HostFacts& facts() const override { return about; }
  std::unique_ptr<Work> compute(const CoreClaim& claim, Duration time, std::function<void()> done) override {
    return cores.use(time, std::move(done), claim);
  }
  std::unique_ptr<Work> mark(const CoreClaim& claim, Duration time, std::function<void()> done) override {
    return cores.mark(time, std::move(done), claim);
  }
  std::unique_ptr<Access> access(std::size_t, const DiskRequest&, std::function<void(bool)>) override {
    return nullptr;
  }
  int running() const override { return cores.users(); }
  double rate_of_free_core(const CoreClaim& claim) const override { return cores.rate_of_free_server(claim); }
  CoreUsage usage() override { return cores.usage(); }
  double joules() override { return 0; }
  const NameSource& names() const override { throw std::logic_error("this host has no names"); }

  HostFacts about;
  SharedResource cores;
};

/// Notes the guest ids of the threads that it is asked to wake or start.
struct FakeScheduler : ThreadScheduler {
  void start(Thread& thread, Instant) override { started.push_back(thread.guest_tid); }
  void wake(Thread& thread) override { woken.push_back(thread.guest_tid); }
  void wake_from_futex(Thread& thread) override { wake(thread); }
  void withdraw(Thread& thread) override { thread.state = Thread::State::gone; }
  void signal_in_turn(Thread&, bool) override {}
  void child_changed(const Process*) override {}
  void terminal_used() override {}
  void locks_may_be_free() override {}
  void activity() override {}
  void memory_changed() override {}
  void compute_until(Thread&, Instant, Duration) override {}
  void settle() override {}

  std::vector<pid_t> started;
  std::vector<pid_t> woken;
};

struct FakeHost {
  /// Real ids start above the kernel's largest, so that none can name a process of the machine.
  static constexpr pid_t kFirstRealId = 5'000'000;

  explicit FakeHost(int cores = 1, double speed = 1, CpuMode cpu = CpuMode::measured)
      : worker(events, recorder, {.cpu = cpu, .machine_speed = 1, .limit = kNever}, kernel),
        hardware(events, cores, speed) {
    context.set_scheduler(fake_scheduler);
  }

  /// A thread in a process of its own, or in that of `sibling`. Guest ids count from 1.
  Thread& add_thread(const Thread* sibling = nullptr) {
    const pid_t id = processes.last_guest_id() + 1;
    const pid_t real = kFirstRealId + id;
    const ThreadStatus& status = kernel.statuses[real] = {
        .state = 'S', .process = sibling ? sibling->process->pid : real, .guest_id = id};
    const auto process =
        sibling ? sibling->process : std::make_shared<Process>(InheritedState{.charged = true}, real, status);
    processes.add(process);
    return processes.add(std::make_shared<Thread>(process, Tracee(real, kernel), id, events, Owner()));
  }

  /// Holds a thread at the start of a call.
  Call& enter_call(Thread& thread, const Request& request, const SeccompListener* listener = nullptr) {
    thread.held.move_to(
        HoldPoint::AtCallEntry{std::make_unique<Call>(context, thread, request), listener, {}});
    return *thread.call();
  }

  ThreadStatus& status_of(const Thread& thread) { return kernel.statuses.at(thread.tracee.tid()); }

  void run_until(Duration time) {
    while (events.next_time() <= Instant(time)) worker.step();
    events.skip_to(Instant(time));
  }

  EventQueue events;
  NullRecorder recorder;
  FakeKernel kernel;
  Worker worker;
  FakeHardware hardware;
  FakeScheduler fake_scheduler;
  HostContext context{worker, hardware, 0};
  ProcessTable processes;
  std::vector<std::shared_ptr<Process>> reaped;
  Signals signals{context, processes,
                  [this](const auto& killed) { std::ranges::copy(killed, std::back_inserter(reaped)); }};
};

}  // namespace vgrid
