#include "virtualizer/vm/supervisor/agent/program.h"

#include <fcntl.h>
#include <linux/sched.h>
#include <pty.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <csignal>
#include <cstdio>
#include <sstream>

#include "core/errors.h"
#include "virtualizer/host/init/program.h"

namespace vgrid::agent {
namespace {

[[noreturn]] void become(const std::array<Fd, 3>& stdio, const std::string& request) {
  for (int number = 0; number < 3; ++number) dup2(stdio[number].get(), number);
  sigset_t none;
  sigemptyset(&none);
  sigprocmask(SIG_SETMASK, &none, nullptr);
  clearenv();
  try {
    launch::become_program(request, launch::Clock::own);
  } catch (const std::exception& error) {
    std::fprintf(stderr, "vgrid: %s\n", error.what());
  }
  _exit(launch::kCannotRun);
}

Fd copy_of(int fd) { return Fd(checked(fcntl(fd, F_DUPFD_CLOEXEC, 0), "copy a descriptor")); }

}  // namespace

Program::Program(const SerialPort& line, const AgentMessage& launch, const std::optional<termios>& terminal)
    : port_(line), id_(launch.id), group_("/sys/fs/cgroup/vgrid-" + std::to_string(id_)) {
  const std::array<Fd, 3> theirs = terminal ? open_terminal(*terminal) : open_pipes();
  for (const Fd& end : stdio_) fcntl(end.get(), F_SETFL, O_NONBLOCK);
  checked(mkdir(group_.c_str(), 0755), "make a control group");
  const Fd group(open(group_.c_str(), O_PATH | O_CLOEXEC));
  // The process starts in its control group, as to move it there would take milliseconds.
  clone_args arguments{
      .flags = CLONE_INTO_CGROUP, .exit_signal = SIGCHLD, .cgroup = static_cast<__u64>(group.get())};
  first_ = checked(syscall(SYS_clone3, &arguments, sizeof arguments), "start a process");
  if (first_ == 0) become(theirs, launch.bytes);
}

Program::~Program() { rmdir(group_.c_str()); }

std::array<Fd, 3> Program::open_pipes() {
  std::array<Fd, 3> theirs;
  for (int number = 0; number < 3; ++number) {
    std::array<int, 2> ends{};
    checked(pipe2(ends.data(), O_CLOEXEC), "make a pipe");
    theirs[number] = Fd(ends[number == 0 ? 0 : 1]);
    stdio_[number] = Fd(ends[number == 0 ? 1 : 0]);
  }
  return theirs;
}

std::array<Fd, 3> Program::open_terminal(const termios& mode) {
  std::array<int, 2> ends{};
  checked(openpty(&ends[0], &ends[1], nullptr, &mode, nullptr), "open a terminal");
  const FdPair inheritable{Fd(ends[0]), Fd(ends[1])};
  stdio_ = {copy_of(ends[0]), copy_of(ends[0])};
  return {copy_of(ends[1]), copy_of(ends[1]), copy_of(ends[1])};
}

void Program::take(const AgentMessage& received) {
  if (received.opcode == Opcode::signal) send_signal(received.as<int>());
  if (received.opcode == Opcode::signal_first && first_ != 0)
    kill(static_cast<pid_t>(first_), received.as<int>());
  if (const auto size = received.as<winsize>(); received.opcode == Opcode::window)
    ioctl(stdio_[0].get(), TIOCSWINSZ, &size);
  if (received.opcode != Opcode::input) return;
  if (received.bytes.empty()) stdio_[0] = {};
  unsent_ = received.bytes;
  push_input();
}

void Program::send_signal(int number) const {
  // Killing the whole control group at once leaves no process time to fork.
  if (const std::string all = group_ + "/cgroup.kill"; number == SIGKILL && access(all.c_str(), W_OK) == 0) {
    write_file(all, "1");
    return;
  }
  std::istringstream members(read_file(group_ + "/cgroup.procs").value_or(""));
  for (pid_t pid = 0; members >> pid;) kill(pid, number);
}

void Program::add_polls(std::vector<pollfd>& polls) const {
  if (!unsent_.empty()) polls.push_back({stdio_[0].get(), POLLOUT, 0});
  for (const int number : {1, 2}) polls.push_back({stdio_[number].get(), POLLIN, 0});
}

void Program::push_input() {
  if (unsent_.empty()) return;
  const ssize_t size = write(stdio_[0].get(), unsent_.data(), unsent_.size());
  if (size < 0 && errno == EAGAIN) return;
  unsent_.erase(0, size < 0 ? unsent_.size() : size);
  if (unsent_.empty() && size >= 0) port_.say(Opcode::input_taken, id_);
}

bool Program::pump() {
  push_input();
  bool moved = false;
  for (const int number : {1, 2}) {
    std::array<char, 16384> piece;
    const ssize_t size = stdio_[number] ? read(stdio_[number].get(), piece.data(), piece.size()) : 0;
    if (size > 0) {
      port_.say(number == 1 ? Opcode::out : Opcode::err, id_, {piece.data(), static_cast<std::size_t>(size)});
      moved = true;
    } else if (size == 0 || errno != EAGAIN) {
      stdio_[number] = {};
    }
  }
  return moved;
}

// No more than a pipe can hold, as other processes may go on writing.
void Program::drain() {
  for (int pieces = 0; pieces < 64 && pump(); ++pieces) {
  }
}

void Program::tell_usage() const {
  std::string label;
  std::int64_t microseconds = 0;
  std::istringstream(read_file(group_ + "/cpu.stat").value_or("")) >> label >> microseconds;
  port_.say(Opcode::usage, id_, bytes_of(Duration(1us) * microseconds));
}

// The last process of a group has lost its parent, so it is always the agent that reaps it.
bool Program::note_exit(pid_t pid, int wait_status) {
  if (pid == first_) {
    first_ = 0;
    drain();
    port_.say(Opcode::first_exit, id_, bytes_of(wait_status));
  }
  if (first_ != 0 || read_file(group_ + "/cgroup.events").value_or("").starts_with("populated 1"))
    return false;
  drain();
  tell_usage();
  port_.say(Opcode::last_exit, id_, bytes_of(wait_status));
  return true;
}

}  // namespace vgrid::agent
