// Timers that a descriptor shows.
#include <sys/epoll.h>
#include <sys/timerfd.h>

#include "interpose/syscalls/handlers.h"
#include "interpose/syscalls/timer_settings.h"
#include "interpose/task/host_context.h"
#include "interpose/task/transfer.h"

namespace vgrid::calls {
namespace {

class TimerFd : public StandIn {
 public:
  TimerFd(HostContext& host, clockid_t clock)
      : StandIn(host.worker), clock_(clock), timer_(host.timers, nullptr, [this, &host] {
          show_waiting(1);
          host.scheduler().activity();
        }) {}

  Fd create(bool non_blocking) {
    Fd guest_end = open(non_blocking);
    forbid_writing(guest_end.get(), true);
    return guest_end;
  }

  itimerspec setting() const { return setting_of(timer_); }
  void set(const GuestFile& file, const itimerspec& setting, int flags) {
    apply_setting(timer_, clock_, setting, flags & TFD_TIMER_ABSTIME);
    is_cancelled_ = false;
    timer_.on_step = nullptr;
    if (flags == (TFD_TIMER_ABSTIME | TFD_TIMER_CANCEL_ON_SET) && Clocks::is_date(clock_)) {
      timer_.on_step = [this] {
        is_cancelled_ = true;
        show_waiting(1);
      };
    }
    show_waiting(0, &file);
    timer_.check();
  }

  std::string describe() const override { return "a timerfd"; }
  std::optional<long> send(Call&, GuestFile&, const Transfer&) override { return -EINVAL; }
  std::optional<long> receive(Call& call, GuestFile& file, const Transfer& transfer) override {
    if (transfer.size < sizeof(std::uint64_t)) return -EINVAL;
    const std::uint64_t expiries = timer_.take();
    if (expiries == 0 && !is_cancelled_) return -EAGAIN;
    show_waiting(0, &file);
    if (std::exchange(is_cancelled_, false)) return -ECANCELED;
    call.memory().scatter(transfer.parts, 0, bytes_of(expiries));
    return sizeof expiries;
  }

 private:
  void on_guest(unsigned events) override {
    if ((events & EPOLLHUP) == 0) return;
    timer_.set(std::nullopt, {});
    timer_.on_step = nullptr;
    retire();
  }

  clockid_t clock_;
  IntervalTimer timer_;
  bool is_cancelled_ = false;
};

TimerFd& timer_in(const GuestFile& file) {
  auto* timer = dynamic_cast<TimerFd*>(file.stand_in.get());
  if (!timer) throw CallError{EINVAL};
  return *timer;
}

}  // namespace

Outcome timerfd_create(Call& call) {
  const clockid_t clock = call.integer(0);
  const int flags = call.integer(1);
  const bool known = clock == CLOCK_REALTIME || clock == CLOCK_MONOTONIC ||
                     (clock >= CLOCK_BOOTTIME && clock <= CLOCK_BOOTTIME_ALARM);
  if (!known || (flags & ~(TFD_NONBLOCK | TFD_CLOEXEC))) return Outcome::fail(EINVAL);
  const Fd guest_end = std::make_shared<TimerFd>(call.host(), clock)->create(flags & TFD_NONBLOCK);
  return Outcome::answer(call.give(guest_end, flags & TFD_CLOEXEC));
}

Outcome timerfd_settime(Call& call) {
  const int flags = call.integer(1);
  if (flags & ~(TFD_TIMER_ABSTIME | TFD_TIMER_CANCEL_ON_SET)) return Outcome::fail(EINVAL);
  const GuestFile& file = call.file(call.integer(0));
  TimerFd& timer = timer_in(file);
  const itimerspec old = timer.setting();
  timer.set(file, call.read<itimerspec>(2), flags);
  call.memory().write_if_asked(call.pointer<itimerspec>(3), old);
  return Outcome::answer(0);
}

Outcome timerfd_gettime(Call& call) {
  call.memory().write(call.pointer<itimerspec>(1), timer_in(call.file(call.integer(0))).setting());
  return Outcome::answer(0);
}

}  // namespace vgrid::calls
