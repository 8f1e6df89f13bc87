// Waiting for one of several descriptors. The worker polls its borrowed copies, and writes the answer itself.
#include <poll.h>
#include <sys/epoll.h>
#include <sys/syscall.h>

#include <algorithm>

#include "interpose/net/epoll_entries.h"
#include "interpose/net/host_sockets.h"
#include "interpose/net/socket.h"
#include "interpose/syscalls/handlers.h"
#include "interpose/task/blocking.h"
#include "interpose/task/host_context.h"
#include "interpose/task/polling.h"
#include "interpose/task/thread.h"
#include "interpose/trace/time_formats.h"

namespace vgrid::calls {
namespace {

/// More than a process can have open.
constexpr std::size_t kMostDescriptors = 1 << 20;

std::optional<Duration> in_milliseconds(int timeout) {
  return timeout < 0 ? std::nullopt : std::optional<Duration>(timeout * 1ms);
}

/// Only the kernel can run a handler under the call's mask, and only the guest can poll a signalfd.
bool must_run_in_guest(const Call& call) {
  return call.process().has_signalfd || (call.mask && call.signalled());
}

Outcome run_in_guest(std::function<void(Call&, long)> ended) {
  return keep_trying({.timed_out = 0, .ended = std::move(ended)});
}

template <class Format>
void write_time_left(const Call& call, GuestPtr<Format> timeout, Format (*convert)(Duration)) {
  // Linux ignores a timeout that cannot be written.
  try {
    if (call.deadline() != kNever) call.memory().write_if_asked(timeout, convert(call.time_left()));
  } catch (const CallError&) {
  }
}

// An event names its file only by the guest's own data, and to look that up is slow. So it is done only while
// the host has a socket that needs it.
void correct_events(const Call& call, HostSockets& sockets, const GuestFile& epoll,
                    std::span<epoll_event> events) {
  if (events.empty() || sockets.shows_true_events()) return;
  const bool has_any_writable =
      std::ranges::any_of(events, [](const epoll_event& event) { return event.events == EPOLLOUT; });
  // A socket that is not connected shows as writable alone.
  if (std::ranges::none_of(sockets.to_correct, [&](const Socket* socket) {
        return has_any_writable || socket->is_datagram_socket();
      }))
    return;
  for (const EpollEntry& entry : epoll_entries(epoll.fd())) {
    const auto stand_in = call.host().worker.stand_ins.find(entry.file.number);
    if (!sockets.to_correct.contains(dynamic_cast<Socket*>(stand_in.get()))) continue;
    for (epoll_event& event : events) {
      if (event.data.u64 == entry.data) event.events = stand_in->corrected_events(event.events);
    }
  }
}

/// The three sets of select.
class DescriptorSets {
 public:
  explicit DescriptorSets(const Call& call)
      : call_(call), count_(std::min<std::size_t>(call.integer(0), kMostDescriptors)) {}

  std::vector<pollfd> read() const {
    std::map<int, int> events;
    for (std::size_t set = 0; set < kAsked.size(); ++set) {
      if (!call_.word(set + 1)) continue;
      const auto words = call_.memory().read(call_.pointer<std::uint64_t>(set + 1), (count_ + 63) / 64);
      for (std::size_t fd = 0; fd < count_; ++fd) {
        if (words[fd / 64] >> fd % 64 & 1) events[static_cast<int>(fd)] |= kAsked[set];
      }
    }
    std::vector<pollfd> requests;
    for (const auto& [fd, wanted] : events) requests.push_back({fd, static_cast<short>(wanted), 0});
    return requests;
  }

  static long count(const std::vector<pollfd>& requests) {
    long ready = 0;
    for (const pollfd& request : requests) {
      if (request.revents & POLLNVAL) throw CallError{EBADF};
      for (std::size_t set = 0; set < kAsked.size(); ++set) ready += is_ready(request, set) ? 1 : 0;
    }
    return ready;
  }

  void write(const std::vector<pollfd>& requests) const {
    for (std::size_t set = 0; set < kAsked.size(); ++set) {
      if (!call_.word(set + 1)) continue;
      std::vector<std::uint64_t> words((count_ + 63) / 64);
      for (const pollfd& request : requests) {
        if (is_ready(request, set)) words[request.fd / 64] |= 1ULL << request.fd % 64;
      }
      call_.memory().write_all(call_.pointer<std::uint64_t>(set + 1), words);
    }
  }

 private:
  static constexpr std::array kAsked{POLLIN, POLLOUT, POLLPRI};
  static constexpr std::array kCounted{POLLIN | POLLHUP | POLLERR, POLLOUT | POLLERR, POLLPRI};

  static bool is_ready(const pollfd& request, std::size_t set) {
    return (request.events & kAsked[set]) && (request.revents & kCounted[set]);
  }

  const Call& call_;
  std::size_t count_;
};

void read_select_limits(Call& call) {
  if (call.number() == SYS_pselect6) {
    call.end_after(read_timeout(call, 4));
    if (!call.word(5)) return;
    const auto mask = call.read<GuestSpan>(5);
    read_mask(call, {mask.start.address}, mask.size);
  } else if (call.word(4)) {
    // select alone lets the microseconds carry over.
    const auto timeout = call.read<timeval>(4);
    const std::time_t carried =
        std::min<std::time_t>(timeout.tv_sec, INT64_MAX / 2) + timeout.tv_usec / 1'000'000;
    call.end_after(to_duration(timeval{carried, timeout.tv_usec % 1'000'000}));
  }
}

void write_select_time_left(const Call& call) {
  if (call.number() == SYS_pselect6) {
    write_time_left(call, call.pointer<timespec>(4), to_timespec);
  } else {
    write_time_left(call, call.pointer<timeval>(4), to_timeval);
  }
}

}  // namespace

Outcome poll(Call& call) {
  const bool precise = call.number() == SYS_ppoll;
  call.end_after(precise ? read_timeout(call, 2) : in_milliseconds(call.integer(2)));
  if (precise) read_mask(call, call.pointer<SignalSet>(3), call.word(4));
  const auto timeout = precise ? call.pointer<timespec>(2) : GuestPtr<timespec>();
  const auto ended = [timeout](Call& done, long) { write_time_left(done, timeout, to_timespec); };
  if (must_run_in_guest(call)) return run_in_guest(ended);

  const auto count = static_cast<unsigned>(call.integer(1));
  if (count > call.process().limits[RLIMIT_NOFILE].rlim_cur) return Outcome::fail(EINVAL);
  // As on Linux, the list is read once, however long the call waits.
  auto& requests = call.has_state()
                       ? call.state<std::vector<pollfd>>()
                       : call.state<std::vector<pollfd>>(call.memory().read(call.pointer<pollfd>(0), count));
  poll_files(call, requests);
  const long ready =
      std::ranges::count_if(requests, [](const pollfd& request) { return request.revents != 0; });
  Outcome outcome = ready > 0 || call.expired()
                        ? Outcome::answer(ready)
                        : call.block(wait_for_any(call, requests), Restart::unless_handled);
  if (outcome.kind == Outcome::Kind::wait) return outcome;
  call.memory().write_all(call.pointer<pollfd>(0), requests);
  call.drop_state();
  ended(call, outcome.value);
  return outcome;
}

Outcome select(Call& call) {
  if (call.integer(0) < 0) return Outcome::fail(EINVAL);
  read_select_limits(call);
  if (must_run_in_guest(call)) {
    return run_in_guest([](Call& done, long result) {
      if (result == 0) DescriptorSets(done).write({});
      write_select_time_left(done);
    });
  }
  const DescriptorSets sets(call);
  std::vector<pollfd> requests = sets.read();
  poll_files(call, requests);
  const long ready = DescriptorSets::count(requests);
  Outcome outcome = ready > 0 || call.expired()
                        ? Outcome::answer(ready)
                        : call.block(wait_for_any(call, requests), Restart::unless_handled);
  if (outcome.kind == Outcome::Kind::answer) sets.write(requests);
  if (outcome.kind != Outcome::Kind::wait) write_select_time_left(call);
  return outcome;
}

Outcome epoll_wait(Call& call, HostSockets& sockets) {
  call.end_after(call.number() == SYS_epoll_pwait2 ? read_timeout(call, 3)
                                                   : in_milliseconds(call.integer(3)));
  if (call.number() != SYS_epoll_wait) read_mask(call, call.pointer<SignalSet>(4), call.word(5));
  if (must_run_in_guest(call)) return run_in_guest(nullptr);

  const GuestFile& epoll = call.file(call.integer(0));
  if (call.integer(2) <= 0 || call.word(2) % (1ULL << 32) > INT_MAX / sizeof(epoll_event))
    return Outcome::fail(EINVAL);
  static std::vector<epoll_event> events;
  const std::size_t room = std::min<std::size_t>(call.integer(2), kMostDescriptors);
  events.resize(std::max(events.size(), room));
  const int ready = ::epoll_wait(epoll.fd(), events.data(), static_cast<int>(room), 0);
  if (ready < 0) return Outcome::fail(errno);
  correct_events(call, sockets, epoll, std::span(events).first(ready));
  call.memory().write_bytes(call.pointer<char>(1),
                            {reinterpret_cast<char*>(events.data()), ready * sizeof(epoll_event)});
  return ready > 0 || call.expired() ? Outcome::answer(ready)
                                     : call.block({{{&epoll, POLLIN}}}, Restart::never);
}

}  // namespace vgrid::calls
