#include "interpose/trace/tracee.h"

#include <cpuid.h>
#include <elf.h>
#include <sys/ptrace.h>
#include <sys/syscall.h>
#include <sys/uio.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cerrno>

#include "core/errors.h"

namespace vgrid {
namespace {

int set_of_vectors() {
  static const int set = [] {
    std::array<unsigned, 4> words{};
    __get_cpuid(1, words.data(), &words[1], &words[2], &words[3]);
    return words[2] & bit_OSXSAVE ? NT_X86_XSTATE : NT_PRFPREG;
  }();
  return set;
}

}  // namespace

void Tracee::request(int request, std::uint64_t address, const void* data) const {
  if (kernel_->ptrace(request, tid_, address, data) < 0 && errno != ESRCH) throw_errno("control a guest");
}

void Tracee::seize() const {
  constexpr long kOptions =
      PTRACE_O_EXITKILL | PTRACE_O_TRACECLONE | PTRACE_O_TRACEFORK | PTRACE_O_TRACEVFORK | PTRACE_O_TRACEEXEC;
  checked(ptrace(PTRACE_SEIZE, tid_, 0, kOptions), "trace a guest with ptrace");
}

void Tracee::interrupt() const { request(PTRACE_INTERRUPT, 0, nullptr); }

void Tracee::resume(int signal) const {
  // The request takes the signal in place of a pointer.
  request(PTRACE_CONT, 0, reinterpret_cast<void*>(static_cast<std::intptr_t>(signal)));
}

Stop Tracee::step() const {
  request(PTRACE_SINGLESTEP, 0, nullptr);
  return wait();
}

std::optional<Stop> Tracee::poll() const { return kernel_->wait(tid_, WNOHANG); }

Stop Tracee::wait() const { return *kernel_->wait(tid_, 0); }

void Tracee::resume_until_call() const { request(PTRACE_SYSCALL, 0, nullptr); }

bool Tracee::has_stopped() const {
  siginfo_t info{};
  return waitid(P_PID, tid_, &info, WSTOPPED | WEXITED | WNOWAIT | WNOHANG | __WALL) < 0 || info.si_pid != 0;
}

std::optional<Stop> Tracee::await_stop() const {
  siginfo_t info{};
  TEMP_FAILURE_RETRY(waitid(P_PID, tid_, &info, WSTOPPED | WEXITED | WNOWAIT | __WALL));
  return info.si_code == CLD_TRAPPED ? poll() : std::nullopt;
}

int Tracee::reap() const {
  for (;;) {
    const Stop stop = wait();
    if (stop.kind == Stop::Kind::died || stop.kind == Stop::Kind::vanished) return stop.value;
  }
}

pid_t Tracee::new_child() const {
  unsigned long child = 0;
  request(PTRACE_GETEVENTMSG, 0, &child);
  return static_cast<pid_t>(child);
}

siginfo_t Tracee::signal_info() const {
  siginfo_t info{};
  request(PTRACE_GETSIGINFO, 0, &info);
  return info;
}

void Tracee::set_signal_info(const siginfo_t& info) const { request(PTRACE_SETSIGINFO, 0, &info); }

bool Tracee::has_pending_fault() const {
  std::array<siginfo_t, 8> pending{};
  __ptrace_peeksiginfo_args first{0, 0, pending.size()};
  const long count =
      kernel_->ptrace(PTRACE_PEEKSIGINFO, tid_, reinterpret_cast<std::uint64_t>(&first), pending.data());
  return std::ranges::any_of(std::span(pending).first(std::max(count, 0L)), [](const siginfo_t& signal) {
    return signal.si_code > 0 && (signal.si_signo == SIGTRAP || signal.si_signo == SIGSEGV);
  });
}

void Tracee::read_vectors(std::string& state) const {
  iovec buffer{state.data(), state.size()};
  request(PTRACE_GETREGSET, set_of_vectors(), &buffer);
  state.resize(buffer.iov_len);
}

void Tracee::write_vectors(std::string_view state) const {
  const iovec buffer{const_cast<char*>(state.data()), state.size()};
  request(PTRACE_SETREGSET, set_of_vectors(), &buffer);
}

SignalSet Tracee::blocked_signals() const {
  SignalSet signals = 0;
  request(PTRACE_GETSIGMASK, sizeof signals, &signals);
  return signals;
}

void Tracee::block_signals(SignalSet signals) const { request(PTRACE_SETSIGMASK, sizeof signals, &signals); }

}  // namespace vgrid
