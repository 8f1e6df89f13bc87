#include "interpose/sched/guest_environment.h"

#include <sys/socket.h>
#include <sys/syscall.h>

#include <cmath>

#include "interpose/busywait/idle_calls.h"
#include "interpose/task/polling.h"
#include "interpose/task/thread.h"

namespace vgrid::busywait {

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

GuestEnvironment::GuestEnvironment(HostContext& host, Thread& thread)
    : borrower_(std::make_unique<Call>(host, thread, Request())),
      accounting_(host.accounting()),
      now_(host.now()),
      pace_(1 / (host.facts().speed * host.rate_of(thread))) {}

void GuestEnvironment::set_lead(double cost) {
  now_ = borrower_->now() + Duration(std::llround(cost * pace_));
}

Duration GuestEnvironment::epoch_of(clockid_t clock) const {
  if (!borrower_->host().clocks.is_steady()) throw Halt();
  try {
    return borrower_->host().clocks.read(clock, Instant{});
  } catch (const CallError&) {
    throw Halt();
  }
}

bool GuestEnvironment::are_idle(std::span<const pollfd> requests) {
  if (requests.empty()) return true;
  std::vector<pollfd> results(requests.begin(), requests.end());
  calls::poll_files(*borrower_, results);
  return std::ranges::none_of(results, &pollfd::revents) && !borrower_->process().has_signalfd;
}

bool GuestEnvironment::is_nonblocking_socket(int fd, int flags) {
  const GuestFile* file = fd < 0 ? nullptr : borrower_->find_file(fd);
  return file && file->is_socket() && (!file->blocks() || (flags & MSG_DONTWAIT));
}

double GuestEnvironment::cost_of(const InstructionCounts& counts) const {
  return accounting_.cost_of_instructions(counts.all, counts.pauses, counts.atomics);
}

double GuestEnvironment::cost_of_call(int number, std::size_t descriptors) const {
  return static_cast<double>(
      accounting_.cost_of_call({.number = number, .descriptors = descriptors}).count());
}

}  // namespace vgrid::busywait
