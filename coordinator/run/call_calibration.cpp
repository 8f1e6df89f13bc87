#include "coordinator/run/call_calibration.h"

#include <linux/futex.h>
#include <net/if.h>
#include <netinet/in.h>
#include <netinet/tcp.h>
#include <poll.h>
#include <sys/eventfd.h>
#include <sys/ioctl.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include <atomic>
#include <csignal>
#include <thread>

#include "core/bytes.h"
#include "core/errors.h"
#include "core/fd.h"
#include "core/timing.h"

namespace vgrid {
namespace {

/// Bookkeeping code runs at about one instruction in each cycle.
Duration time_thousand_cycles() {
  std::uint64_t value = 1;
  return time_each(4, [&] {
    // A multiplication takes three cycles on every x86-64 of the last ten years.
    for (int i = 0; i < 333; ++i) asm volatile("imul %0, %0" : "+r"(value));
  });
}

void time_instructions(CallCosts& costs) {
  std::atomic<int> counter;
  timespec time{};
  costs.clock = time_each(100, [&] { clock_gettime(CLOCK_MONOTONIC, &time); });
  costs.call = time_each(50, [] { syscall(SYS_getppid); });
  costs.pause = time_each(200, [] { __builtin_ia32_pause(); });
  costs.atomic = time_each(200, [&] { ++counter; });
  costs.thousand_instructions = time_thousand_cycles();
}

/// On the loopback of a network namespace of its own.
FdPair tcp_connection() {
  checked(unshare(CLONE_NEWUSER | CLONE_NEWNET), "make a network namespace");
  const Fd listener(checked(socket(AF_INET, SOCK_STREAM, 0), "make a socket"));
  ifreq loopback{{"lo"}};
  loopback.ifr_flags = IFF_UP;
  checked(ioctl(listener.get(), SIOCSIFFLAGS, &loopback), "bring loopback up");
  const sockaddr_in address{AF_INET, htons(1024), {htonl(INADDR_LOOPBACK)}};
  const auto* name = reinterpret_cast<const sockaddr*>(&address);
  checked(bind(listener.get(), name, sizeof address), "bind a socket");
  checked(listen(listener.get(), 1), "listen");
  FdPair ends{Fd(checked(socket(AF_INET, SOCK_STREAM, 0), "make a socket"))};
  checked(connect(ends.first.get(), name, sizeof address), "connect");
  ends.second = Fd(checked(accept(listener.get(), nullptr, nullptr), "accept"));
  const int on = 1;
  for (const Fd* end : {&ends.first, &ends.second})
    setsockopt(end->get(), IPPROTO_TCP, TCP_NODELAY, &on, sizeof on);
  return ends;
}

void time_sockets(CallCosts& costs, const FdPair& ends) {
  const TransferCosts tcp = time_transfers(ends.first.get(), ends.second.get());
  std::tie(costs.tcp_send, costs.tcp_send_kib) = std::pair(tcp.send, tcp.send_kib);
  std::tie(costs.tcp_receive, costs.tcp_receive_kib) = std::pair(tcp.receive, tcp.receive_kib);
  std::vector<pollfd> requests(17, {ends.first.get(), POLLIN, 0});
  costs.poll = time_each(20, [&] { poll(requests.data(), 1, 0); });
  const Duration of_all = time_each(20, [&] { poll(requests.data(), requests.size(), 0); });
  costs.poll_descriptor = std::max(of_all - costs.poll, 0ns) / (std::ssize(requests) - 1);
}

void keep_to(int core) {
  cpu_set_t cores;
  CPU_ZERO(&cores);
  CPU_SET(core, &cores);
  sched_setaffinity(0, sizeof cores, &cores);
}

/// Exchanges bytes with another core, so that each call finds the socket's memory in the other's cache, as it
/// would after a network card's interrupt. Leaves `costs` as they are if the threads do not both get a core
/// soon.
void time_small_transfers(CallCosts& costs, const FdPair& ends, int other_core) {
  constexpr std::size_t kRounds = 201;
  struct Times {
    std::vector<Duration> sends;
    std::vector<Duration> receives;
  };
  const auto exchange = [deadline = RealClock::now() + 20ms](int socket) {
    Times times;
    pollfd request{socket, POLLIN, 0};
    for (char byte = 0; times.receives.size() < kRounds;) {
      auto start = RealClock::now();
      send(socket, &byte, 1, 0);
      times.sends.push_back(RealClock::now() - start);
      // The poll that finds the byte pays for the first of those cache misses, so it is timed with the
      // receive.
      do {
        if ((start = RealClock::now()) > deadline) return times;
      } while (poll(&request, 1, 0) == 0);
      recv(socket, &byte, 1, 0);
      times.receives.push_back(RealClock::now() - start);
    }
    return times;
  };
  const std::jthread partner([&] {
    keep_to(other_core);
    exchange(ends.second.get());
  });
  const auto [sends, receives] = exchange(ends.first.get());
  if (receives.size() < kRounds) return;
  costs.tcp_send = std::max(median_of(sends) - costs.clock, costs.tcp_send);
  costs.tcp_receive = std::max(median_of(receives) - costs.clock - costs.poll, costs.tcp_receive);
}

/// Waking an idle core takes an uneven time, and a program pays the mean. The few samples in which the
/// machine ran something else must not count in full.
Duration clipped_mean_of(const std::vector<Duration>& times) {
  const Duration most = 5 * median_of(times);
  Duration sum{};
  for (const Duration time : times) sum += std::min(time, most);
  return sum / std::ssize(times);
}

/// Two threads on different cores.
class CorePair {
 public:
  /// Leaves `costs` as they are if the two threads do not both get a core soon.
  void measure(CallCosts& costs, int other_core) {
    std::jthread partner([&] {
      keep_to(other_core);
      answer();
    });
    int turn = 0;
    const auto round_trip = [&] {
      word_ = ++turn;
      await(++turn);
    };
    round_trip();
    const Duration line = time_each(kTripsInBatch, round_trip) / 2;
    word_ = kDone;
    std::vector<Duration> wakes;
    std::vector<Duration> latencies;
    for (int round = 1; round <= kWakes && !is_late(); ++round) {
      // The other core must have had time to fall idle.
      for (const auto until = RealClock::now() + 100us; RealClock::now() < until;) {
      }
      const auto start = RealClock::now();
      wake(round);
      wakes.push_back(RealClock::now() - start);
      await(kDone - round);
      latencies.push_back(woke_at_ - start);
    }
    const bool has_ended_in_time = !is_late();
    wake(kWakes + 1);
    partner.join();
    if (!has_ended_in_time) return;
    costs.cache_line = line;
    costs.wake = clipped_mean_of(wakes);
    // The sleeper is charged for its own part of that.
    costs.wake_latency = std::max(clipped_mean_of(latencies) - costs.sleep - costs.call, 0ns);
  }

 private:
  static constexpr int kTripsInBatch = 20;
  static constexpr int kWakes = 63;
  static constexpr int kDone = -1;

  bool is_late() const { return RealClock::roughly() > deadline_; }
  void await(int value) const {
    while (word_ != value && !is_late()) {
    }
  }
  void wake(int round) {
    futex_ = round;
    syscall(SYS_futex, &futex_, FUTEX_WAKE_PRIVATE, 1);
  }

  void answer() {
    for (int seen = 0; (seen = word_) != kDone;) {
      if (seen % 2 == 1) word_.compare_exchange_strong(seen, seen + 1);
    }
    for (int round = 1; round <= kWakes && futex_ <= kWakes; ++round) {
      while (futex_ < round) syscall(SYS_futex, &futex_, FUTEX_WAIT_PRIVATE, round - 1, nullptr);
      woke_at_ = RealClock::now();
      word_ = kDone - round;
    }
  }

  const RealClock::time_point deadline_ = RealClock::now() + 40ms;
  alignas(128) std::atomic<int> word_ = 0;
  alignas(128) std::atomic<int> futex_ = 0;
  RealClock::time_point woke_at_;
};

/// For a thread that is kept to one core. A round trip to another there has four calls, and two sleeps.
Duration time_switch(Duration call) {
  const std::array<Fd, 2> counters{Fd(eventfd(0, 0)), Fd(eventfd(0, 0))};
  const std::jthread partner([&] {
    for (eventfd_t value = 0; eventfd_read(counters[0].get(), &value) == 0 && value == 1;)
      eventfd_write(counters[1].get(), 1);
  });
  eventfd_t value = 0;
  const Duration round_trip = time_each(5, [&] {
    eventfd_write(counters[0].get(), 1);
    eventfd_read(counters[1].get(), &value);
  });
  eventfd_write(counters[0].get(), 2);
  return std::max(round_trip / 2 - 2 * call, 0ns);
}

void time_threads(CallCosts& costs, const FdPair& ends) {
  // Typical of a server, for a machine that has no second core to spare.
  costs.cache_line = 80ns;
  costs.wake = 2us;
  costs.wake_latency = 10us;
  cpu_set_t allowed;
  sched_getaffinity(0, sizeof allowed, &allowed);
  const int own = sched_getcpu();
  keep_to(own);
  costs.sleep = time_switch(costs.call);
  for (int step = 1; step < CPU_SETSIZE; ++step) {
    if (const int other = (own + step) % CPU_SETSIZE; CPU_ISSET(other, &allowed)) {
      CorePair().measure(costs, other);
      return time_small_transfers(costs, ends, other);
    }
  }
}

[[noreturn]] void be_measured(int channel) {
  try {
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    CallCosts costs;
    time_instructions(costs);
    const FdPair ends = tcp_connection();
    time_sockets(costs, ends);
    time_threads(costs, ends);
    send_message(channel, bytes_of(costs));
    _exit(0);
  } catch (const std::exception&) {
    _exit(1);
  }
}

}  // namespace

// Where the child fails, the machine has no user namespaces, and the run itself will say so.
void measure_call_costs(CallCosts::ByName& costs) {
  if (costs.size() == CallCosts::kFields.size()) return;
  FdPair channel = socket_pair(SOCK_SEQPACKET);
  const pid_t child = checked(fork(), "start a process");
  if (child == 0) be_measured(channel.second.get());
  channel.second = {};
  const auto message = receive_message(channel.first.get());
  waitpid(child, nullptr, 0);
  if (!message) return;
  const auto measured = header_at<CallCosts>(message->text, 0);
  for (const auto& [name, field] : CallCosts::kFields) costs.try_emplace(name, measured.*field);
}

}  // namespace vgrid
