#include "interpose/busywait/idle_calls.h"

#include <sys/socket.h>
#include <sys/syscall.h>

#include <algorithm>

#include "interpose/cpu/clocks.h"

namespace vgrid::busywait {
namespace {

constexpr std::uint64_t kMostPolled = 4096;
constexpr std::uint64_t kSecond = Duration(1s).count();

void expect(bool holds) {
  if (!holds) throw Halt();
}

}  // namespace

void IdleCalls::answer(Emulator::Need need) {
  Expressions& values = emulator_.expressions();
  int number = -1;
  descriptors_in_call_ = 0;
  if (need == Emulator::Need::cycle_counter) {
    const Word cycles =
        values.make(Op::multiply, 8, read_clock(Clocks::kUptimeAtStart), {Clocks::kCyclesPerNanosecond});
    emulator_.set(rax, values.narrow(cycles, 4));
    emulator_.set(rdx, values.make(Op::shift_right, 8, cycles, {32}));
  } else {
    number = static_cast<int>(emulator_.rely_on(emulator_.get(rax)));
    emulator_.set(rax, system_call(number));
    emulator_.set(rcx, {emulator_.next_position()});
    // The kernel leaves the flags there, which no program may count on.
    emulator_.set(r11, {});
  }
  emulator_.complete();
  cost_of_calls_ += environment_.cost_of_call(number, descriptors_in_call_);
  ++count_;
}

std::uint64_t IdleCalls::argument(std::size_t index) {
  constexpr std::array kArguments{rdi, rsi, rdx, r10, r8, r9};
  return emulator_.rely_on(emulator_.get(kArguments.at(index)));
}

std::uint64_t IdleCalls::load(std::uint64_t address, std::size_t size) {
  return emulator_.rely_on(emulator_.memory().load(address, size, emulator_.position()));
}

Word IdleCalls::system_call(int number) {
  const auto integer = [this](std::size_t index) { return static_cast<int>(argument(index)); };
  switch (number) {
    case SYS_sched_yield:
      return {};
    case SYS_nanosleep:
    case SYS_clock_nanosleep: {
      expect(purpose_ != Purpose::execution);
      expect(number == SYS_nanosleep ||
             (integer(1) == 0 && (integer(0) == CLOCK_REALTIME || integer(0) == CLOCK_MONOTONIC)));
      const Duration length = load_span(argument(number == SYS_nanosleep ? 0 : 2));
      expect(length <= kLongestNap);
      napped_ += length;
      return {};
    }
    case SYS_clock_gettime:
      store_time(argument(1), integer(0), 1ns);
      return {};
    case SYS_gettimeofday:
      expect(argument(1) == 0);
      store_time(argument(0), CLOCK_REALTIME, 1us);
      return {};
    case SYS_time:
      expect(argument(0) == 0);
      return emulator_.expressions().make(Op::divide, 8, read_clock(environment_.epoch_of(CLOCK_REALTIME)),
                                          {kSecond});
    case SYS_poll:
      time_out(integer(2) * 1ms);
      poll(argument(0), argument(1));
      return {};
    case SYS_ppoll:
      expect(argument(3) == 0);
      time_out(argument(2), 1ns);
      poll(argument(0), argument(1));
      return {};
    case SYS_select:
    case SYS_pselect6:
      time_out(argument(4), number == SYS_select ? 1us : 1ns);
      expect(number == SYS_select || argument(5) == 0 || load(argument(5), 8) == 0);
      select();
      return {};
    case SYS_epoll_wait:
    case SYS_epoll_pwait:
      expect(integer(0) >= 0 && integer(2) > 0 && (number == SYS_epoll_wait || argument(4) == 0));
      time_out(integer(3) * 1ms);
      ask(integer(0), POLLIN);
      expect_nothing();
      return {};
    case SYS_read:
    case SYS_recvfrom:
      return receive(number == SYS_read ? 0 : integer(3));
    default:
      throw Halt();
  }
}

Word IdleCalls::read_clock(Duration epoch) {
  Expressions& values = emulator_.expressions();
  ++clock_readings_;
  const auto passed = static_cast<std::int64_t>(elapsed());
  const auto offset = static_cast<std::uint64_t>(
      purpose_ == Purpose::execution ? std::min<std::int64_t>(passed - environment_.lag().count(), count_)
                                     : passed);
  const Word time{environment_.now().time_since_epoch().count() + offset,
                  purpose_ == Purpose::proof ? values.leaf(Op::clock, 8, offset) : Term{}};
  return values.make(Op::add, 8, time, {static_cast<std::uint64_t>(epoch.count())});
}

void IdleCalls::store_time(std::uint64_t address, clockid_t clock, Duration unit) {
  Expressions& values = emulator_.expressions();
  const Word time = read_clock(environment_.epoch_of(clock));
  Word fraction = values.make(Op::remainder, 8, time, {kSecond});
  if (unit != 1ns)
    fraction = values.make(Op::divide, 8, fraction, {static_cast<std::uint64_t>(unit.count())});
  emulator_.memory().store(address, 8, values.make(Op::divide, 8, time, {kSecond}));
  emulator_.memory().store(address + 8, 8, fraction);
}

Duration IdleCalls::load_span(std::uint64_t address, Duration unit) {
  const std::uint64_t seconds = load(address, 8);
  const std::uint64_t fraction = load(address + 8, 8);
  expect(seconds < INT32_MAX && fraction < kSecond / unit.count());
  return Duration(seconds * kSecond + fraction * unit.count());
}

void IdleCalls::time_out(Duration timeout) {
  expect(timeout == 0s || (timeout > 0s && environment_.do_waits_time_out()));
  napped_ += timeout;
}

// The kernel writes back the time that is left.
void IdleCalls::time_out(std::uint64_t span, Duration unit) {
  const Duration timeout = load_span(span, unit);
  time_out(timeout);
  if (timeout == 0s) return;
  emulator_.memory().store(span, 8, {});
  emulator_.memory().store(span + 8, 8, {});
}

void IdleCalls::ask(int fd, short events) {
  constexpr int kHighestDescriptor = 1 << 20;
  ++descriptors_in_call_;
  if (fd < 0) return;
  expect(fd < kHighestDescriptor);
  if (fd >= std::ssize(events_polled_)) events_polled_.resize(2 * fd + 1);
  if (const int wanted = events | POLLHUP; (wanted & ~events_polled_[fd]) != 0)
    asked_.push_back({fd, events, 0});
}

void IdleCalls::expect_nothing() {
  expect(environment_.are_idle(asked_));
  for (const pollfd& request : asked_) events_polled_[request.fd] |= request.events | POLLHUP;
  polled_.insert(polled_.end(), asked_.begin(), asked_.end());
  asked_.clear();
}

void IdleCalls::poll(std::uint64_t list, std::uint64_t count) {
  expect(count <= kMostPolled);
  for (std::uint64_t entry = list; entry < list + count * sizeof(pollfd); entry += sizeof(pollfd)) {
    ask(static_cast<int>(load(entry + offsetof(pollfd, fd), 4)),
        static_cast<short>(load(entry + offsetof(pollfd, events), 2)));
  }
  expect_nothing();
  for (std::uint64_t entry = list; entry < list + count * sizeof(pollfd); entry += sizeof(pollfd))
    emulator_.memory().store(entry + offsetof(pollfd, revents), 2, {});
}

// The sets are cleared last, as a call that halts is made again by the thread itself.
void IdleCalls::select() {
  constexpr std::array<short, 3> kEvents{POLLIN, POLLOUT, POLLPRI};
  const std::uint64_t count = cut(argument(0), 4);
  expect(count <= kMostPolled);
  std::vector<std::uint64_t> words;
  for (std::size_t set = 0; set < kEvents.size(); ++set) {
    for (std::uint64_t first = 0; argument(set + 1) != 0 && first < count; first += 64) {
      const std::uint64_t wanted = load(words.emplace_back(argument(set + 1) + first / 8), 8);
      for (std::uint64_t fd = first; fd < std::min(first + 64, count); ++fd) {
        if (wanted >> (fd - first) & 1) ask(static_cast<int>(fd), kEvents[set]);
      }
    }
  }
  expect_nothing();
  for (const std::uint64_t word : words) emulator_.memory().store(word, 8, {});
}

Word IdleCalls::receive(int flags) {
  const auto fd = static_cast<int>(argument(0));
  expect((flags & ~(MSG_DONTWAIT | MSG_PEEK)) == 0 && argument(2) != 0 &&
         environment_.is_nonblocking_socket(fd, flags));
  ask(fd, POLLIN);
  expect_nothing();
  return {static_cast<std::uint64_t>(-EAGAIN)};
}

}  // namespace vgrid::busywait
