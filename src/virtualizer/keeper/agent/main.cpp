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
#include "virtualizer/keeper/agent/files.h"
#include "virtualizer/keeper/agent/network.h"
#include "virtualizer/keeper/agent/port_watch.h"
#include "virtualizer/keeper/agent/program.h"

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
  Agent(Line& line, bool reports_clock) : line_(line), reports_clock_(reports_clock) {}

  [[noreturn]] void serve() {
    for (;;) {
      std::vector<pollfd> polls{{line_.fd(), POLLIN, 0}, {exits_.get(), POLLIN, 0}, {names_.fd(), POLLIN, 0}};
      for (const auto& [id, program] : programs_) program.add_polls(polls);
      const Clock::time_point due = std::min(ports_.next_look(), next_report_);
      const timespec wait = timespec_of(std::max<Duration>(due - Clock::now(), 0s));
      ppoll(polls.data(), polls.size(), due == Clock::time_point::max() ? nullptr : &wait, nullptr);

      for (auto& [id, program] : programs_) program.pump();
      if (polls[0].revents) line_.listen();
      while (const auto saying = line_.next()) hear(*saying);
      if (polls[1].revents) reap();
      if (polls[2].revents) names_.pass_query();
      if (Clock::now() >= ports_.next_look()) ports_.look();
      if (Clock::now() >= next_report_) report_clock();
    }
  }

 private:
  void hear(const Saying& saying) {
    if (saying.word == Word::date) {
      set_date(saying.as<Duration>());
    } else if (saying.word == Word::terminal) {
      terminal_ = saying.as<termios>();
    } else if (saying.word == Word::launch) {
      programs_.try_emplace(saying.id, line_, saying, std::exchange(terminal_, std::nullopt));
    } else if (saying.word == Word::await_port) {
      ports_.await(saying.id);
    } else if (saying.word == Word::name_answer) {
      names_.pass_answer(saying);
    } else if (saying.word == Word::ask_usage) {
      for (const auto& [id, program] : programs_) program.tell_usage();
      line_.say(Word::usage_told);
    } else if (const auto found = programs_.find(saying.id); found != programs_.end()) {
      found->second.hear(saying);
    }
  }

  void set_date(Duration date) {
    const timespec time = timespec_of(date);
    checked(clock_settime(CLOCK_REALTIME, &time), "set the date");
    joined_ = Clock::now();
    if (reports_clock_) next_report_ = joined_;
  }

  void report_clock() {
    line_.say(Word::clock, 0, bytes_of(Duration(Clock::now() - joined_)));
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

  Line& line_;
  bool reports_clock_;
  Fd exits_ = watch_exits();
  NameRelay names_{line_};
  PortWatch ports_{line_};
  std::map<std::uint32_t, Program> programs_;
  /// For the next launch.
  std::optional<termios> terminal_;
  Clock::time_point joined_;
  Clock::time_point next_report_ = Clock::time_point::max();
};

// Linux goes over to its final clock a second after it has started, and programs take a time of 0 s for none.
void await_settled_clock() {
  std::this_thread::sleep_until(Clock::time_point(1s));
  while (read_file("/sys/devices/system/clocksource/clocksource0/current_clocksource") == "tsc-early\n")
    std::this_thread::sleep_for(50ms);
}

[[noreturn]] void boot() {
  start_drivers();
  Line line;
  std::optional<Saying> first;
  while (!(first = line.next())) line.listen();
  const auto settings = first->as<vm::GuestSettings>();
  enter_root(settings);
  set_up_network(settings);
  // A busy guest must not make the times of starts, ends and output late.
  const sched_param priority{1};
  sched_setscheduler(0, SCHED_FIFO | SCHED_RESET_ON_FORK, &priority);
  await_settled_clock();
  Agent agent(line, settings.reports_clock);
  line.say(Word::booted);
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
  // An exit would push these words off the console with a panic.
  tcdrain(STDERR_FILENO);
  reboot(RB_AUTOBOOT);
}
