#include "core/subprocess.h"

#include <fcntl.h>
#include <poll.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include <csignal>
#include <cstring>

#include "core/errors.h"
#include "core/text.h"

namespace vgrid {
namespace {

[[noreturn]] void become(const std::vector<std::string>& words, const Subprocess::Options& options,
                         int kept) {
  setsid();
  prctl(PR_SET_PDEATHSIG, SIGTERM);
  signal(SIGPIPE, SIG_DFL);
  sigset_t none;
  sigemptyset(&none);
  sigprocmask(SIG_SETMASK, &none, nullptr);
  dup2(options.input >= 0 ? options.input : open("/dev/null", O_RDONLY | O_CLOEXEC), 0);
  dup2(options.output >= 0 ? options.output : kept, 1);
  dup2(kept, 2);
  std::vector<char*> arguments(words.size() + 1);
  for (std::size_t i = 0; i < words.size(); ++i) arguments[i] = const_cast<char*>(words[i].c_str());
  execvp(arguments[0], arguments.data());
  dprintf(2, "cannot run %s: %s\n", arguments[0], std::strerror(errno));
  _exit(127);
}

}  // namespace

Subprocess::Subprocess(const std::vector<std::string>& words, const Options& options)
    : words_(memory_file("words", "")) {
  // A parent may have left SIGCHLD ignored, and then there would be no status to wait for.
  signal(SIGCHLD, SIG_DFL);
  pid_ = checked(fork(), "start a process");
  if (pid_ == 0) become(words, options, words_.get());
  handle_ = Fd(checked(syscall(SYS_pidfd_open, pid_, 0), "watch a process"));
}

bool Subprocess::ends_within(Duration time) const {
  pollfd end{handle_.get(), POLLIN, 0};
  return TEMP_FAILURE_RETRY(poll(&end, 1, static_cast<int>(time / 1ms))) > 0;
}

int Subprocess::wait() {
  if (!status_) TEMP_FAILURE_RETRY(waitpid(pid_, &status_.emplace(), 0));
  return *status_;
}

void Subprocess::ask_to_end() const {
  if (!ends_within(0s)) kill(pid_, SIGTERM);
}

void Subprocess::end() {
  ask_to_end();
  // Its group holds what it started, such as ssh.
  if (!ends_within(3s) || !status_) kill(-pid_, SIGKILL);
  wait();
}

std::string Subprocess::words() const {
  return std::string(trimmed(read_file("/proc/self/fd/" + std::to_string(words_.get())).value_or("")));
}

int shell_status(int wait_status) {
  return WIFEXITED(wait_status) ? WEXITSTATUS(wait_status) : 128 + WTERMSIG(wait_status);
}

std::filesystem::path sibling_program(const char* name) {
  return std::filesystem::read_symlink("/proc/self/exe").replace_filename(name);
}

}  // namespace vgrid
