// Setting and slewing the host's own clock. These calls never reach the kernel.
#include <linux/capability.h>
#include <sys/syscall.h>

#include "interpose/syscalls/handlers.h"
#include "interpose/syscalls/other_threads.h"
#include "interpose/task/timekeeper.h"
#include "interpose/trace/time_formats.h"

namespace vgrid::calls {
namespace {

void require_privilege(const Call& call) {
  if (!Identity::of(call, call.thread()).can(CAP_SYS_TIME)) throw CallError{EPERM};
}

// As on Linux, the date must lie between the uptime and the year 2232.
void check_date(const Call& call, Duration date) {
  if (date < call.host().clocks.uptime(call.now()) || date > Clocks::kLatestDate) throw CallError{EINVAL};
}

Outcome set_date(const Call& call, Timekeeper& timekeeper, Duration date) {
  require_privilege(call);
  check_date(call, date);
  timekeeper.step(date - call.host().date());
  return Outcome::answer(0);
}

Duration step_in(const Call& call, const timex& request) {
  const Duration unit = request.modes & ADJ_NANO ? 1ns : 1us;
  const auto [seconds, fraction] = request.time;
  const std::time_t date = call.host().date() / 1s;
  if (fraction < 0 || fraction >= 1s / unit || seconds < -date || seconds > Clocks::kLatestDate / 1s - date)
    throw CallError{EINVAL};
  const Duration step = seconds * 1s + fraction * unit;
  check_date(call, call.host().date() + step);
  return step;
}

}  // namespace

Outcome clock_settime(Call& call, Timekeeper& timekeeper) {
  if (call.integer(0) != CLOCK_REALTIME) return Outcome::fail(call.integer(0) < 0 ? EPERM : EINVAL);
  return set_date(call, timekeeper, to_duration(call.read<timespec>(1)));
}

Outcome settimeofday(Call& call, Timekeeper& timekeeper) {
  if (call.word(1) && call.read<struct timezone>(1).tz_minuteswest != 0) return Outcome::fail(EINVAL);
  if (call.word(0)) return set_date(call, timekeeper, to_duration(call.read<timeval>(0)));
  require_privilege(call);
  return Outcome::answer(0);
}

Outcome adjust_clock(Call& call, Timekeeper& timekeeper) {
  const bool names_clock = call.number() == SYS_clock_adjtime;
  if (names_clock && call.integer(0) != CLOCK_REALTIME)
    return Outcome::fail(call.integer(0) < 0 ? EINVAL : EOPNOTSUPP);
  const auto place = call.pointer<timex>(names_clock ? 1 : 0);
  timex request = call.memory().read(place);
  if (request.modes != 0 && request.modes != ADJ_OFFSET_SS_READ) require_privilege(call);
  if ((request.modes & ADJ_STATUS) && (request.status & (STA_INS | STA_DEL))) {
    call.host().warn(call.process(), "leap seconds are not supported, so adjtimex fails");
    return Outcome::fail(EINVAL);
  }
  if (request.modes & ADJ_SETOFFSET) timekeeper.step(step_in(call, request));
  const int state = timekeeper.adjust(request);
  const Duration date = call.host().date();
  request.time = {date / 1s, date % 1s / (request.status & STA_NANO ? 1ns : 1us)};
  call.memory().write(place, request);
  return Outcome::answer(state);
}

}  // namespace vgrid::calls
