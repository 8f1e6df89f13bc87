
#include <fcntl.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <array>
#include "core/errors.h"
#include "core/text.h"
#include "interpose/task/thread.h"

namespace vgrid {
namespace {

// Opening a pidfd costs more than using it, but one for each process would use up a large grid's descriptors.
struct KeptPidfd {
  const Process* process = nullptr;
  Fd pidfd;
};

KeptPidfd& place_of(pid_t pid) {
  static std::array<KeptPidfd, 127> places;
  return places[pid % places.size()];
}

}  // namespace

Process::~Process() {
  if (place_of(pid).process == this) place_of(pid) = {};
}

Fd Process::borrow(int number) const {
  KeptPidfd& kept = place_of(pid);
  if (kept.process != this) kept = {this, open_pidfd(pid)};
  return borrow_fd(kept.pidfd.get(), number);
}

std::string Process::program() const {
  return std::string(trimmed(read_file("/proc/" + std::to_string(pid) + "/comm").value_or("?")));
}

Duration Process::cpu_time_now() const {
  Duration time = cpu_time;
  for (const auto& thread : threads) time += thread->cpu_time_now() - thread->cpu_time;
  return time;
}

bool Process::is_dying() const {
  const auto live =
      std::ranges::find_if(threads, [](const auto& thread) { return thread->state != Thread::State::gone; });
  if (live == threads.end()) return true;
  const ThreadStatus status = (*live)->tracee.status();
  return status.is_dead() || (status.all_pending() & signal_bit(SIGKILL));
}

}  // namespace vgrid
