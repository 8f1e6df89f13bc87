// Process 1 of a virtual machine: sets the guest up, and then starts the programs that the worker asks for.
#include <sched.h>
#include <sys/reboot.h>
#include <sys/signalfd.h>
#include <sys/wait.h>
#include <unistd.h>

#include <csignal>
#include <cstdio>
#include <map>
#include <thread>

#include "core/errors.h"
#include "virtualizer/vm/supervisor/agent/files.h"
#include "virtualizer/vm/supervisor/agent/network.h"
#include "virtualizer/vm/supervisor/agent/port_watch.h"
#include "virtualizer/vm/supervisor/agent/program.h"

namespace vgrid::agent {
namespace {

constexpr Duration kClockReports = 50ms;

timespec timespec_of(Duration span) { return {span / 1s, (span % 1s).count()}; }

Fd watch_exits() {
  sigset_t signals;
  sigemptyset(&signals);
  sigaddset(&signals, SIGCHLD);
  sigprocmask(SIG_BLOCK, &signals, nullptr);
  return Fd(checked(signalfd(-1, &signals, SFD_CLOEXEC), "make a signalfd"));
}

class Agent {
 public:
  Agent(SerialPort& line, bool reports_clock) : port_(line), reports_clock_(reports_clock) {}

  [[noreturn]] void serve() {
    for (;;) {
      std::vector<pollfd> polls{{port_.fd(), POLLIN, 0}, {exits_.get(), POLLIN, 0}, {names_.fd(), POLLIN, 0}};
      for (const auto& [id, program] : programs_) program.add_polls(polls);
      const Clock::time_point due = std::min(ports_.next_look(), next_report_);
      const timespec wait = timespec_of(std::max<Duration>(due - Clock::now(), 0s));
      ppoll(polls.data(), polls.size(), due == Clock::time_point::max() ? nullptr : &wait, nullptr);

      for (auto& [id, program] : programs_) program.pump();
      if (polls[0].revents) port_.listen();
      while (const auto received = port_.next()) take(*received);
      if (polls[1].revents) reap();
      if (polls[2].revents) names_.pass_query();
      if (Clock::now() >= ports_.next_look()) ports_.look();
      if (Clock::now() >= next_report_) report_clock();
    }
  }

 private:
  void take(const AgentMessage& received) {
    if (received.opcode == Opcode::date) {
      set_date(received.as<Duration>());
    } else if (received.opcode == Opcode::terminal) {
      terminal_ = received.as<termios>();
    } else if (received.opcode == Opcode::launch) {
      programs_.try_emplace(received.id, port_, received, std::exchange(terminal_, std::nullopt));
    } else if (received.opcode == Opcode::await_port) {
      ports_.await(received.id);
    } else if (received.opcode == Opcode::name_answer) {
      names_.pass_answer(received);
    } else if (received.opcode == Opcode::ask_usage) {
      for (const auto& [id, program] : programs_) program.tell_usage();
      port_.say(Opcode::usage_told);
    } else if (const auto found = programs_.find(received.id); found != programs_.end()) {
      found->second.take(received);
    }
  }

  void set_date(Duration date) {
    const timespec time = timespec_of(date);
    checked(clock_settime(CLOCK_REALTIME, &time), "set the date");
    joined_ = Clock::now();
    if (reports_clock_) next_report_ = joined_;
  }

  void report_clock() {
    port_.say(Opcode::clock, 0, bytes_of(Duration(Clock::now() - joined_)));
    next_report_ = Clock::now() + kClockReports;
  }

  void reap() {
    signalfd_siginfo ignored{};
    checked(read(exits_.get(), &ignored, sizeof ignored), "hear of an exit");
    int status = 0;
    for (pid_t pid = 0; (pid = waitpid(-1, &status, WNOHANG)) > 0;) {
      for (auto entry = programs_.begin(); entry != programs_.end();)
        entry = entry->second.note_exit(pid, status) ? programs_.erase(entry) : std::next(entry);
    }
  }

  SerialPort& port_;
  bool reports_clock_;
  Fd exits_ = watch_exits();
  NameRelay names_{port_};
  PortWatch ports_{port_};
  std::map<std::uint32_t, Program> programs_;
  /// For the next launch.
  std::optional<termios> terminal_;
  Clock::time_point joined_;
  Clock::time_point next_report_ = Clock::time_point::max();
};

// Linux switches to its final clock source a second after it has started. Programs also take an uptime of 0 s
// for a time that is not set.
void await_settled_clock() {
  std::this_thread::sleep_until(Clock::time_point(1s));
  while (read_file("/sys/devices/system/clocksource/clocksource0/current_clocksource") == "tsc-early\n")
    std::this_thread::sleep_for(50ms);
}

[[noreturn]] void boot() {
  start_drivers();
  SerialPort line;
  std::optional<AgentMessage> first;
  while (!(first = line.next())) line.listen();
  const auto settings = first->as<vm::GuestSettings>();
  enter_root(settings);
  set_up_network(settings);
  // A busy guest must not make the times of starts, ends and output late.
  const sched_param priority{1};
  sched_setscheduler(0, SCHED_FIFO | SCHED_RESET_ON_FORK, &priority);
  await_settled_clock();
  Agent agent(line, settings.reports_clock);
  line.say(Opcode::booted);
  agent.serve();
}

}  // namespace
}  // namespace vgrid::agent

int main() {
  try {
    vgrid::agent::boot();
  } catch (const std::exception& error) {
    std::fprintf(stderr, "vgrid: %s\n", error.what());
  }
  // If process 1 exits, the kernel panics, and its output would push this message off the console.
  tcdrain(STDERR_FILENO);
  reboot(RB_AUTOBOOT);
}
