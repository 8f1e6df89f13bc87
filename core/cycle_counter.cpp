#include "core/cycle_counter.h"

#include <asm/prctl.h>
#include <pthread.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <atomic>
#include <csignal>

#include "core/errors.h"

namespace vgrid {
namespace {

thread_local std::atomic<bool> is_counter_given_up;
thread_local std::atomic<bool> is_cpuid_given_up;
struct sigaction earlier_fault_action;

void take_counter_back() {
  prctl(PR_SET_TSC, PR_TSC_ENABLE);
  is_counter_given_up = false;
}

void take_cpuid_back() {
  syscall(SYS_arch_prctl, ARCH_SET_CPUID, 1);
  is_cpuid_given_up = false;
}

// When this handler returns, the instruction is run again. If it was neither of the two, it faults until both
// are back, and then goes to the earlier handler.
void on_fault(int signal, siginfo_t* info, void*) {
  // A new thread inherits the traps, so the kernel is asked.
  int mode = PR_TSC_ENABLE;
  prctl(PR_GET_TSC, &mode);
  if (info->si_code == SI_KERNEL && mode == PR_TSC_SIGSEGV) return take_counter_back();
  if (info->si_code == SI_KERNEL && syscall(SYS_arch_prctl, ARCH_GET_CPUID, 0) == 0) return take_cpuid_back();
  sigaction(signal, &earlier_fault_action, nullptr);
  const bool was_sent = info->si_code <= 0;
  if (was_sent) raise(signal);
}

bool catch_faults() {
  struct sigaction action {};
  action.sa_sigaction = on_fault;
  action.sa_flags = SA_SIGINFO;
  checked(sigaction(SIGSEGV, &action, &earlier_fault_action), "handle SIGSEGV");
  return pthread_atfork(nullptr, nullptr, take_counter_back) == 0 &&
         pthread_atfork(nullptr, nullptr, take_cpuid_back) == 0;
}

bool can_take_them_back() {
  static const bool catches_faults = catch_faults();
  return catches_faults;
}

RealClock::time_point point_at(const timespec& time) {
  return RealClock::time_point(std::chrono::seconds(time.tv_sec) + std::chrono::nanoseconds(time.tv_nsec));
}

}  // namespace

void give_up_cycle_counter() {
  if (is_counter_given_up || !can_take_them_back()) return;
  is_counter_given_up = true;
  prctl(PR_SET_TSC, PR_TSC_SIGSEGV);
}

void give_up_cpuid() {
  if (is_cpuid_given_up || !can_take_them_back()) return;
  is_cpuid_given_up = true;
  syscall(SYS_arch_prctl, ARCH_SET_CPUID, 0);
}

void regain_cpuid() {
  if (is_cpuid_given_up) take_cpuid_back();
}

RealClock::time_point RealClock::now() {
  timespec time{};
  syscall(SYS_clock_gettime, CLOCK_MONOTONIC, &time);
  return point_at(time);
}

RealClock::time_point RealClock::roughly() {
  timespec time{};
  clock_gettime(CLOCK_MONOTONIC_COARSE, &time);
  return point_at(time);
}

}  // namespace vgrid
