#include "interpose/rehearsal/idle_calls.h"

#include <sys/socket.h>
#include <sys/syscall.h>

#include <algorithm>

#include "interpose/calls/polling.h"
#include "interpose/guest_host.h"

namespace vgrid::rehearsal {
namespace {

/// Between two readings of the clock.
constexpr Duration kClockStep = 100ns;
constexpr std::uint64_t kMostPolled = 4096;
constexpr Duration kLongestNap = 1ms;

}  // namespace

std::optional<Duration> nap_of(const Call& call) {
  const bool has_clock = call.number() == SYS_clock_nanosleep;
  if (has_clock ? call.integer(1) != 0 || Clocks::is_cpu_clock(call.integer(0))
                : call.number() != SYS_nanosleep)
    return std::nullopt;
  const Duration length = call.deadline() - call.began();
  return length <= kLongestNap ? std::optional(length) : std::nullopt;
}

bool was_idle(const Call& call, const Outcome& outcome) {
  if (outcome.kind == Outcome::Kind::wait) return nap_of(call).has_value();
  if (outcome.kind != Outcome::Kind::answer) return false;
  switch (call.number()) {
    case SYS_clock_gettime:
    case SYS_gettimeofday:
    case SYS_time:
    case SYS_sched_yield:
      return true;
    case SYS_poll:
    case SYS_ppoll:
    case SYS_select:
    case SYS_pselect6:
    case SYS_epoll_wait:
    case SYS_epoll_pwait:
      return outcome.value == 0;
    case SYS_read:
    case SYS_recvfrom:
      return outcome.value == -EAGAIN;
    default:
      return nap_of(call).has_value();
  }
}

void IdleCalls::answer(Processor::Need need) {
  if (need == Processor::Need::cycle_counter) {
    const std::uint64_t cycles = Clocks::cycles(read_clock());
    processor_.set(rax, {cut(cycles, 4), kFromClock});
    processor_.set(rdx, {cycles >> 32, kFromClock});
    return;
  }
  processor_.set(rax, system_call());
  processor_.set(rcx, {processor_.position()});
  // The kernel leaves the flags there, which no program may count on.
  processor_.set(r11, {0, kFromClock});
}

std::uint64_t IdleCalls::argument(std::size_t index) {
  constexpr std::array kRegisters{rdi, rsi, rdx, r10, r8, r9};
  return processor_.rely_on(processor_.get(kRegisters.at(index)));
}

Word IdleCalls::system_call() {
  const Clocks& clocks = borrower_.host().clocks;
  const auto integer = [this](std::size_t index) { return static_cast<int>(argument(index)); };
  const auto expect = [](bool holds) {
    if (!holds) throw Halt();
  };
  switch (const std::uint64_t number = processor_.rely_on(processor_.get(rax))) {
    case SYS_sched_yield:
      return {};
    case SYS_nanosleep:
    case SYS_clock_nanosleep: {
      expect(number == SYS_nanosleep || (integer(1) == 0 && !Clocks::is_cpu_clock(integer(0))));
      const Duration length = load_span(argument(number == SYS_nanosleep ? 0 : 2));
      expect(length <= kLongestNap);
      now_ += length;
      napped_ += length;
      return {};
    }
    case SYS_clock_gettime:
      expect(!Clocks::is_cpu_clock(integer(0)));
      store_time(argument(1), clocks.read(integer(0), read_clock()), 1ns);
      return {};
    case SYS_gettimeofday:
      expect(argument(1) == 0);
      store_time(argument(0), clocks.date(read_clock()), 1us);
      return {};
    case SYS_time:
      expect(argument(0) == 0);
      return {static_cast<std::uint64_t>(clocks.date(read_clock()) / 1s), kFromClock};
    case SYS_poll:
      expect(integer(2) == 0);
      poll(argument(0), argument(1));
      return {};
    case SYS_ppoll:
      expect(load_span(argument(2)) == 0s);
      expect(argument(3) == 0);
      poll(argument(0), argument(1));
      return {};
    case SYS_select:
    case SYS_pselect6:
      expect(load_span(argument(4)) == 0s);
      expect(number == SYS_select || argument(5) == 0 || memory_.load(argument(5), 8).bits == 0);
      select();
      return {};
    case SYS_epoll_wait:
    case SYS_epoll_pwait:
      expect(integer(3) == 0 && integer(2) > 0 && (number == SYS_epoll_wait || argument(4) == 0));
      expect_nothing(integer(0), POLLIN);
      return {};
    case SYS_read:
    case SYS_recvfrom:
      return receive(number == SYS_read ? 0 : integer(3));
    default:
      throw Halt();
  }
}

Instant IdleCalls::read_clock() {
  has_read_the_clock_ = true;
  return std::exchange(now_, now_ + kClockStep);
}

void IdleCalls::store_time(std::uint64_t address, Duration time, Duration unit) {
  memory_.store(address, 8, {static_cast<std::uint64_t>(time / 1s), kFromClock});
  memory_.store(address + 8, 8, {static_cast<std::uint64_t>(time % 1s / unit), kFromClock});
}

// Only a span of under a second can be part of a wait. The fraction is returned as if in nanoseconds.
Duration IdleCalls::load_span(std::uint64_t address) {
  const Word seconds = memory_.load(address, 8);
  const Word fraction = memory_.load(address + 8, 8);
  if (seconds.bits != 0 || fraction.bits >= 1'000'000'000 || (seconds.marks | fraction.marks) != 0)
    throw Halt();
  return Duration(fraction.bits);
}

void IdleCalls::expect_nothing(int fd, short events) {
  const auto is_same = [&](const pollfd& known) { return known.fd == fd && known.events == events; };
  if (fd < 0 || std::ranges::any_of(polled_, is_same)) return;
  std::vector<pollfd> request{{fd, events, 0}};
  calls::poll_files(borrower_, request);
  if (request[0].revents != 0 || borrower_.process().has_signalfd) throw Halt();
  polled_.push_back(request[0]);
}

void IdleCalls::poll(std::uint64_t list, std::uint64_t count) {
  if (count > kMostPolled) throw Halt();
  for (std::uint64_t entry = list; entry < list + count * sizeof(pollfd); entry += sizeof(pollfd)) {
    expect_nothing(static_cast<int>(processor_.rely_on(memory_.load(entry + offsetof(pollfd, fd), 4))),
                   static_cast<short>(processor_.rely_on(memory_.load(entry + offsetof(pollfd, events), 2))));
    memory_.store(entry + offsetof(pollfd, revents), 2, {});
  }
}

void IdleCalls::select() {
  constexpr std::array<short, 3> kEvents{POLLIN, POLLOUT, POLLPRI};
  const std::uint64_t count = cut(argument(0), 4);
  if (count > kMostPolled) throw Halt();
  for (std::size_t set = 0; set < kEvents.size(); ++set) {
    for (std::uint64_t first = 0; argument(set + 1) != 0 && first < count; first += 64) {
      const std::uint64_t address = argument(set + 1) + first / 8;
      const std::uint64_t wanted = processor_.rely_on(memory_.load(address, 8));
      for (std::uint64_t fd = first; fd < std::min(first + 64, count); ++fd) {
        if (wanted >> (fd - first) & 1) expect_nothing(static_cast<int>(fd), kEvents[set]);
      }
      memory_.store(address, 8, {});
    }
  }
}

Word IdleCalls::receive(int flags) {
  const GuestFile& file = borrower_.file(static_cast<int>(argument(0)));
  const bool waits = file.blocks() && (flags & MSG_DONTWAIT) == 0;
  if (!file.is_socket() || waits || (flags & ~(MSG_DONTWAIT | MSG_PEEK)) != 0 || argument(2) == 0)
    throw Halt();
  expect_nothing(file.number(), POLLIN);
  return {static_cast<std::uint64_t>(-EAGAIN)};
}

}  // namespace vgrid::rehearsal
