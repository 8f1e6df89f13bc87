#include "interpose/cpu/measured_accounting.h"

#include <sys/syscall.h>

#include <algorithm>
#include <cmath>

namespace vgrid {
namespace {

/// Time must move, or a loop that reads the clock would never end.
constexpr Duration kLeastCost = 10ns;

// How far off each kind of cost may be, as a part of itself. The overhead varies with the state of the
// caches. A table and a count of instructions know nothing of cache misses.
constexpr double kErrorOfOverhead = 0.25;
constexpr double kErrorOfTable = 0.25;
constexpr double kErrorOfCounting = 0.5;
/// A sparse solver runs this much longer on a server's core while the next core runs one too.
constexpr double kErrorOfContention = 0.25;

Duration rounded(double nanoseconds) { return Duration(std::llround(nanoseconds)); }

}  // namespace

Charge MeasuredAccounting::charge(const TurnFacts& turn) {
  const Duration own = turn.is_empty ? 0ns : std::max(turn.cpu_time - turn.overhead, 0ns);
  const Duration error = turn.is_empty ? 0ns : scaled(turn.overhead, kErrorOfOverhead);
  // Threads that meet all wait for the one with the greatest error. Where errors have an exponential tail,
  // the greatest of n grows with the logarithm of n.
  const Duration doubtful =
      turn.threads_meeting > 2 ? scaled(error, std::log2(turn.threads_meeting)) : std::min(own, error);
  return {.time = std::max(own + turn.calls, kLeastCost),
          .system = turn.calls,
          .measured = own,
          .uncertain = {.short_turns = doubtful + scaled(turn.calls, kErrorOfTable),
                        .disturbance = scaled(own, turn.disturbance),
                        .contention = scaled(own, turn.uncached * kErrorOfContention)}};
}

Charge MeasuredAccounting::charge_emulated(double cost, double cost_of_calls) const {
  const double doubtful = (cost - cost_of_calls) * kErrorOfCounting + cost_of_calls * kErrorOfTable;
  return {.time = std::max(rounded(cost), 1ns),
          .system = rounded(cost_of_calls),
          .uncertain = {rounded(doubtful)}};
}

// A slice is 1/64 of the time since the thread last waited, so that others see what it does to memory at
// most 1.6% late. Much shorter slices would inflate the measured time.
Duration MeasuredAccounting::slice(const SliceFacts& facts) const {
  constexpr int kDivisor = 64;
  constexpr Duration kShortest = 50us;
  constexpr Duration kLeastAlone = 1ms;
  constexpr Duration kLongest = 20ms;
  const Duration least = facts.least_among_others.value_or(kLeastAlone);
  const Duration slice = std::clamp(facts.computed / kDivisor, least, kLongest);
  return std::clamp(facts.until_due, std::min(kShortest, slice), slice);
}

Duration MeasuredAccounting::cost_of_call(const ReplacedCall& call) const {
  const Duration waiting = (call.has_slept ? costs_.sleep : 0ns) + call.woken * costs_.wake;
  if (const auto bytes = call.socket_bytes; bytes && *bytes > 0) {
    return waiting + (call.sends ? costs_.tcp_send : costs_.tcp_receive) +
           (call.sends ? costs_.tcp_send_kib : costs_.tcp_receive_kib) * static_cast<long>(*bytes) / 1024;
  }
  switch (call.number) {
    case -1:
    case SYS_clock_gettime:
    case SYS_clock_getres:
    case SYS_getcpu:
    case SYS_gettimeofday:
    case SYS_time:
      return costs_.clock;
    case SYS_poll:
    case SYS_ppoll:
    case SYS_select:
    case SYS_pselect6:
      return waiting + costs_.poll +
             costs_.poll_descriptor * std::max(static_cast<long>(call.descriptors) - 1, 0L);
    case SYS_nanosleep:
    case SYS_clock_nanosleep:
      return costs_.call + costs_.sleep;
    default:
      return waiting + costs_.call;
  }
}

double MeasuredAccounting::cost_of_instructions(int all, int pauses, int atomics) const {
  return static_cast<double>((all * costs_.thousand_instructions).count()) / 1000 +
         static_cast<double>((pauses * costs_.pause + atomics * costs_.atomic).count());
}

}  // namespace vgrid
