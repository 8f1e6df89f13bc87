// The rehearsal's processor, held against the real one: both run the same code, an instruction at a time.
#include <gtest/gtest.h>
#include <sys/ptrace.h>
#include <sys/wait.h>

#include <climits>
#include <csignal>

#include "interpose/gate/registers.h"
#include "interpose/rehearsal/processor.h"

namespace vgrid::rehearsal {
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

void use_vectors(std::uint64_t first, std::uint64_t second) {
  volatile auto a = static_cast<double>(static_cast<std::int64_t>(first));
  volatile auto b = static_cast<double>(static_cast<int>(second));
  sink = std::bit_cast<std::uint64_t>((a + b) * b - a / 1e9);
  sink = a < b;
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
      use_vectors(a, b);
    }
  }
  for (;;) read_cycle_counter();
}

TEST(Rehearsal, ComputesWhatTheProcessorDoes) {
  const pid_t child = fork();
  if (child == 0) be_stepped();
  const Tracee real(child);
  real.wait();
  // A copy that stays at the start, as the rehearsal reads its memory late.
  const pid_t still = fork();
  if (still == 0) be_stepped();
  Tracee(still).wait();

  ShadowMemory memory{GuestMemory(still)};
  Decoder decoder(memory);
  Processor processor(Snapshot(real), memory, decoder);
  int steps = 0;
  try {
    for (bool same = true; same && processor.step() == Processor::Need::nothing; ++steps) {
      real.step();
      const Snapshot truth(real);
      same = processor.position() == truth.position;
      for (std::uint8_t i = 0; i < 16; ++i) same = same && processor.get(i).bits == truth.values[i];
      EXPECT_TRUE(same) << "before " << std::hex << truth.position;
    }
  } catch (const Halt&) {
    ADD_FAILURE() << "halted near " << std::hex << processor.position();
  }
  EXPECT_GT(steps, 10000);
  for (const pid_t pid : {child, still}) {
    kill(pid, SIGKILL);
    Tracee(pid).reap();
  }
}

}  // namespace
}  // namespace vgrid::rehearsal
