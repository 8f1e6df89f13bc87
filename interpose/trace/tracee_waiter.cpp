#include "interpose/trace/tracee_waiter.h"

#include <utility>

#include <poll.h>
#include <sys/signalfd.h>
#include <sys/timerfd.h>
#include <unistd.h>

#include "core/errors.h"
#include "core/interrupt.h"
#include "interpose/trace/time_formats.h"

namespace vgrid {

TraceeWaiter::TraceeWaiter() : timer_(checked(timerfd_create(CLOCK_MONOTONIC, TFD_CLOEXEC), "make a timer")) {
  // A parent may have left SIGCHLD ignored, and then stops would not be signalled.
  signal(SIGCHLD, SIG_DFL);
  sigset_t signals;
  sigemptyset(&signals);
  sigaddset(&signals, SIGCHLD);
  sigprocmask(SIG_BLOCK, &signals, nullptr);
  stops_ = Fd(checked(signalfd(-1, &signals, SFD_CLOEXEC | SFD_NONBLOCK), "make a signalfd"));
}

TraceeWaiter::Ready TraceeWaiter::wait(const SeccompListener* listener, RealClock::time_point deadline,
                                       RealClock::time_point since) {
  for (int early_rings = 0;;) {
    throw_if_interrupted();
    // Setting a timer costs as much as a whole call, so one that is set too early stays until it is about to
    // ring.
    if (deadline < armed_for_ || armed_for_ - since < (deadline - since) / 4) {
      const itimerspec setting{{}, to_timespec(deadline.time_since_epoch())};
      checked(timerfd_settime(timer_.get(), TFD_TIMER_ABSTIME, &setting, nullptr), "set a timer");
      armed_for_ = deadline;
    }
    std::array<pollfd, 3> fds{
        {{listener ? listener->fd() : -1, POLLIN, 0}, {stops_.get(), POLLIN, 0}, {timer_.get(), POLLIN, 0}}};
    if (poll(fds.data(), fds.size(), -1) < 0) continue;
    Ready ready{(fds[0].revents & POLLIN) != 0};
    if (signalfd_siginfo info; fds[1].revents) ready.stop = read(stops_.get(), &info, sizeof info) > 0;
    if (fds[2].revents) {
      ready.deadline = RealClock::now() >= deadline;
      early_rings += std::exchange(armed_for_, RealClock::time_point::max()) > since && !ready.deadline;
    }
    ready.early_rings = early_rings;
    if (ready.call || ready.stop || ready.deadline) return ready;
  }
}

}  // namespace vgrid
