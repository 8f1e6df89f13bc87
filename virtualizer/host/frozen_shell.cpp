#include "virtualizer/host/frozen_shell.h"

#include <fcntl.h>
#include <fmt/format.h>
#include <poll.h>
#include <sched.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#include <csignal>

#include "core/embedded.h"
#include "core/errors.h"
#include "core/subprocess.h"
#include "core/text.h"
#include "interpose/trace/seccomp_listener.h"

VGRID_EMBEDDED(vgrid_core_script)

namespace vgrid {
namespace {

constexpr int kSocketToWorker = 9;

[[noreturn]] void become_shell(const std::string& host) {
  constexpr std::string_view kCommands = "/run/vgrid";
  std::filesystem::create_directories(kCommands);
  const std::string script = fmt::format("{}/vgrid-core", kCommands);
  write_file(script, vgrid_core_script());
  chmod(script.c_str(), 0755);
  checked(chdir("/grid/work"), "enter /grid/work");
  std::vector<std::string> variables{
      fmt::format("PATH={}:/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin", kCommands),
      "HOME=/root", "VGRID_HOST=" + host};
  if (const char* terminal = std::getenv("TERM")) variables.push_back(fmt::format("TERM={}", terminal));
  clearenv();
  for (std::string& variable : variables) putenv(variable.data());
  sigset_t none;
  sigemptyset(&none);
  sigprocmask(SIG_SETMASK, &none, nullptr);
  signal(SIGPIPE, SIG_DFL);
  execl("/bin/bash", "bash", nullptr);
  execl("/bin/sh", "sh", nullptr);
  throw_errno("run a shell on " + host);
}

// Only a child of the process that has entered a PID namespace is in it.
[[noreturn]] void enter_host(const ProcessHost& host, const Fd& socket) {
  try {
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    checked(setns(open_pidfd(host.init()).get(), CLONE_NEWUSER | CLONE_NEWNS | CLONE_NEWPID | CLONE_NEWNET |
                                                     CLONE_NEWUTS | CLONE_NEWIPC | CLONE_NEWCGROUP),
            "enter a host's namespaces");
    checked(dup2(socket.get(), kSocketToWorker), "keep a socket");
    fcntl(kSocketToWorker, F_SETFD, 0);
    close_range(3, kSocketToWorker - 1, 0);
    close_range(kSocketToWorker + 1, ~0U, 0);
    const pid_t shell = checked(fork(), "start a process");
    if (shell == 0) become_shell(host.facts().name);
    int wait_status = 0;
    TEMP_FAILURE_RETRY(waitpid(shell, &wait_status, 0));
    _exit(shell_status(wait_status));
  } catch (const std::exception& error) {
    _exit(give_up(error));
  }
}

/// The line for `vgrid-core`: its exit status, and what it prints.
std::string answer_request(const ProcessHost& host, std::string_view request) {
  const double number = to_number(trimmed(request)).value_or(0);
  const auto pid = static_cast<pid_t>(std::clamp<double>(number, 0, INT32_MAX));
  if (!host.guests().has_process(pid)) return fmt::format("1 no guest has the pid {}\n", trimmed(request));
  const std::string path = fmt::format("/grid/work/core.{}", pid);
  try {
    unlink(host.outside_path(path).c_str());
    host.guests().write_core(
        pid, Fd(checked(open(host.outside_path(path).c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600),
                        "make " + path)));
  } catch (const MachineError& error) {
    return fmt::format("1 {}\n", error.what());
  }
  return fmt::format("0 {}\n", path);
}

}  // namespace

int run_frozen_shell(const ProcessHost& host) {
  const FdPair sockets = socket_pair(SOCK_STREAM);
  std::fflush(nullptr);
  const pid_t child = checked(fork(), "start a process");
  if (child == 0) enter_host(host, sockets.second);
  const Fd handle = open_pidfd(child);
  for (std::array<pollfd, 2> fds{{{handle.get(), POLLIN, 0}, {sockets.first.get(), POLLIN, 0}}};
       fds[0].revents == 0;) {
    if (poll(fds.data(), fds.size(), -1) <= 0 || fds[1].revents == 0) continue;
    std::string request(32, '\0');
    request.resize(std::max<ssize_t>(read(sockets.first.get(), request.data(), request.size()), 0));
    write_all(sockets.first.get(), answer_request(host, request), "an answer to the shell");
  }
  int wait_status = 0;
  waitpid(child, &wait_status, 0);
  return shell_status(wait_status);
}

}  // namespace vgrid
