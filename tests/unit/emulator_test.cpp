// The loop emulator, held against the real processor: both run the same code, an instruction at a time.
#include <gtest/gtest.h>
#include <sys/ptrace.h>
#include <sys/wait.h>

#include <climits>
#include <csignal>

#include "interpose/busywait/emulator.h"
#include "interpose/trace/registers.h"

namespace vgrid::busywait {
namespace {

volatile std::uint64_t sink;

/// What the compiler makes of every operator, on one type.
template <class Number>
void use_operators(std::uint64_t first, std::uint64_t second) {
  using Wrapping = std::uint64_t;
  volatile auto a = static_cast<Number>(first);
  volatile auto b = static_cast<Number>(second);
  const auto keep = [](auto value) { sink = static_cast<Number>(value); };
  for (const bool verdict : {a < b, a <= b, a == b, a < 0, (a & b) != 0, (a >> 3 & 1) != 0}) keep(verdict);
  for (const Wrapping value :
       {Wrapping(a) + b, Wrapping(a) - b, Wrapping(a) * b, -Wrapping(a), Wrapping(a) << (b & 7)})
    keep(value);
  for (const auto value : {a & b, a | b, a ^ b, ~a, a >> (b & 7), a / 1000, a % 7}) keep(value);
  keep(a > b ? a : b);
  if (b > 0) keep(a / b ^ a % b);
  Number result = 0;
  keep(__builtin_add_overflow(a, b, &result) + 2 * __builtin_sub_overflow(a, b, &result));
  keep(__atomic_fetch_add(&a, b, __ATOMIC_SEQ_CST));
  keep(__sync_val_compare_and_swap(&a, b, 1));
  keep(__atomic_exchange_n(&a, b, __ATOMIC_SEQ_CST));
}

/// Instructions that compilers seldom choose. Each flag that they define ends up in a register.
void use_rare_instructions(std::uint64_t a, std::uint64_t b) {
  alignas(16) std::array<std::uint64_t, 2> pair{a, 1};
  std::uint64_t c = a ^ b;
  std::uint64_t d = 1;
  asm volatile(
      "add %[b], %[a]; adc %[b], %[c]; seto %b[d]; setc %h[d]; sbb %[a], %[c]; setl %b[d]; setbe %h[d];"
      "sbb %[d], %[d]; rol $7, %[a]; setc %b[d]; ror $1, %k[c]; seto %h[d]; bswap %[a]; btc $5, %[c]; setc "
      "%b[d];"
      "or $64, %[c]; bsr %[c], %[d]; tzcnt %[c], %[d]; popcnt %[a], %[d]; inc %[c]; setp %b[d]; neg %k[c];"
      "setge %h[d]; xchg %[c], %[pair]"
      : [a] "+r"(a), [c] "+r"(c), [d] "+d"(d), [pair] "+m"(pair)
      : [b] "r"(b)
      : "cc");
  d = 1;
  asm volatile("lock cmpxchg16b %[pair]; setz %%bl"
               : [pair] "+m"(pair), "+a"(c), "+d"(d), "+b"(b)
               : "c"(a)
               : "cc");
  asm volatile(
      "movdqa %[pair], %%xmm0; movq %[a], %%xmm1; punpckldq %%xmm0, %%xmm1; paddd %%xmm1, %%xmm0;"
      "pshufd $0x9c, %%xmm0, %%xmm2; psubq %%xmm1, %%xmm2; shufpd $1, %%xmm0, %%xmm2; pcmpeqd %%xmm1, %%xmm0;"
      "pxor %%xmm2, %%xmm0; movhlps %%xmm0, %%xmm1; punpckhqdq %%xmm2, %%xmm0; psubd %%xmm1, %%xmm0;"
      "movddup %%xmm2, %%xmm1; paddq %%xmm1, %%xmm0; movdqa %%xmm0, %[pair]"
      : [pair] "+m"(pair)
      : [a] "r"(a)
      : "xmm0", "xmm1", "xmm2");
  sink = pair[0] + pair[1];
}

void use_vectors(std::uint64_t first, std::uint64_t second) {
  volatile auto a = static_cast<double>(static_cast<std::int64_t>(first));
  volatile auto b = static_cast<double>(static_cast<int>(second));
  sink = std::bit_cast<std::uint64_t>((a + b) * b - a / 1e9);
  sink = a < b;
  sink = static_cast<std::int64_t>(std::max(+a, +b) / 4);
  std::array<std::uint64_t, 4> from{first, second};
  std::array<std::uint64_t, 40> to{};
  asm volatile("" : "+m"(from), "+m"(to));
  std::copy(from.begin(), from.end(), to.begin() + 3);
  asm volatile("" : "+m"(to));
  sink = to[4] + to[39];
}

[[noreturn]] void be_stepped() {
  constexpr std::array<std::uint64_t, 6> kValues{0, 1, 0x80, INT_MAX, 0x9e3779b97f4a7c15, ULLONG_MAX};
  ptrace(PTRACE_TRACEME, 0, 0, 0);
  stop_for_tracer();
  for (const std::uint64_t a : kValues) {
    for (const std::uint64_t b : kValues) {
      use_operators<std::int32_t>(a, b);
      use_operators<std::uint32_t>(a, b);
      use_operators<std::int64_t>(a, b);
      use_operators<std::uint64_t>(a, b);
      use_operators<std::int16_t>(a, b);
      use_rare_instructions(a, b);
      use_vectors(a, b);
    }
  }
  for (;;) read_cycle_counter();
}

TEST(Emulator, ComputesWhatTheProcessorDoes) {
  const pid_t child = fork();
  if (child == 0) be_stepped();
  const Tracee real(child);
  real.wait();
  // A copy that stays at the start, as the emulator reads its memory late.
  const pid_t still = fork();
  if (still == 0) be_stepped();
  Tracee(still).wait();

  MemoryCache memory{GuestMemory(still)};
  Context start{real};
  // This reads the vectors, which it would otherwise do only once they are needed.
  start.get(first_lane);
  Expressions none;
  Emulator emulator(start, memory, none);
  emulator.ignore_exception_flags();
  int steps = 0;
  try {
    for (bool same = true; same && emulator.step() == Emulator::Need::nothing; ++steps) {
      real.step();
      Context truth(real);
      same = emulator.position() == truth.position();
      for (std::size_t i = 0; i < 16; ++i) same = same && emulator.peek(i).bits == truth.get(i);
      EXPECT_TRUE(same) << "before " << std::hex << truth.position();
    }
  } catch (const Halt&) {
    ADD_FAILURE() << "halted near " << std::hex << emulator.position();
  }
  EXPECT_GT(steps, 10000);
  for (const pid_t pid : {child, still}) {
    kill(pid, SIGKILL);
    Tracee(pid).reap();
  }
}

}  // namespace
}  // namespace vgrid::busywait
