// Proofs of waiting loops. The loops are in loops.S, and the test's own memory stands for the guest's.
#include <gtest/gtest.h>
#include <unistd.h>

#include "interpose/busywait/loop_finder.h"
#include "interpose/busywait/parked_loop.h"

extern "C" const char bounded_spin[], inner_delay[], multiplying[], polling_in_every_eighth[],
    awaiting_fourth_second[], ticking[];

namespace vgrid::busywait {
namespace {

/// An instruction takes a nanosecond, and a call 100.
struct FakeEnvironment : Environment {
  Instant now() const override { return time; }
  Duration epoch_of(clockid_t) const override { return {}; }
  bool are_idle(std::span<const pollfd> requests) override { return requests.empty() || !is_ready; }
  bool is_nonblocking_socket(int, int) override { return false; }
  double cost_of(const InstructionCounts& counts) const override { return counts.all; }
  double cost_of_call(int, std::size_t) const override { return 100; }
  double pace() const override { return 1; }

  Instant time{};
  bool is_ready = false;
};

class Loops : public testing::Test {
 protected:
  static constexpr std::size_t kR12 = 12;
  static constexpr Search kSearch{10'000, 10us, true};

  std::optional<Loop> find(const char* code, std::uint64_t r12 = 0, std::uint64_t rcx = 0) {
    context.emplace(user_regs_struct{.r12 = r12,
                                     .rbx = reinterpret_cast<std::uint64_t>(&words),
                                     .rcx = rcx,
                                     .rip = reinterpret_cast<std::uint64_t>(code),
                                     .rsp = 0x1000});
    return find_loop(subject(), kSearch);
  }
  Subject subject() { return {*context, memory.emplace(GuestMemory(getpid())), environment}; }

  struct {
    std::uint64_t flag, count, seconds, nanoseconds, stored;
  } words{};
  FakeEnvironment environment;
  std::optional<Context> context;
  std::optional<MemoryCache> memory;
};

TEST_F(Loops, ABoundedSpinEndsAtItsBoundWithItsCounterSet) {
  auto loop = find(bounded_spin, 1000);
  ASSERT_TRUE(loop);
  loop->prove(1'000'000);
  EXPECT_TRUE(loop->is_bounded());
  EXPECT_EQ(loop->proved(), 300'000 - 1000 - 1);
  skip_periods(subject(), *loop, {5000, 5000});
  EXPECT_EQ(context->get(kR12), 6000);
}

TEST_F(Loops, ALoopThatIsAboutToEndOrThatWorksIsNoWait) {
  EXPECT_FALSE(find(bounded_spin, 299'990));
  EXPECT_FALSE(find(multiplying));
  words.flag = 1;
  EXPECT_FALSE(find(bounded_spin));
}

TEST_F(Loops, AnInnerDelayIsAPartOfTheOuterLoop) {
  auto loop = find(inner_delay, 0, 17);
  ASSERT_TRUE(loop);
  EXPECT_EQ(loop->period().iterations, 30);
  EXPECT_TRUE(loop->prove_endless());
  skip_periods(subject(), *loop, {7, 7});
  EXPECT_EQ(std::pair(words.count, context->get(rcx)), std::pair(7UL, 17UL));
}

TEST_F(Loops, AMaskedCounterMakesALongerPeriodAndStillCounts) {
  words.count = 3;
  auto loop = find(polling_in_every_eighth);
  ASSERT_TRUE(loop);
  EXPECT_EQ(loop->period().iterations, 8);
  EXPECT_EQ(loop->period().polled.size(), 1);
  EXPECT_TRUE(loop->prove_endless());
  skip_periods(subject(), *loop, {(1ULL << 29) + 1, 1});
  EXPECT_EQ(words.count, 3 + 8) << "a counter of 32 bits wraps";
}

TEST_F(Loops, AProofHoldsAgainOnlyInTheSameState) {
  auto loop = find(polling_in_every_eighth);
  ASSERT_TRUE(loop);
  skip_periods(subject(), *loop, {10, 10});
  EXPECT_TRUE(loop->restart(subject()));
  environment.is_ready = true;
  EXPECT_FALSE(loop->restart(subject()));
  environment.is_ready = false;
  ++words.count;
  EXPECT_FALSE(loop->restart(subject()));
}

TEST_F(Loops, ATestOfTheClockThatIsNotMonotonicEndsAtItsFirstWindow) {
  environment.time = Instant(4500ms);
  auto loop = find(awaiting_fourth_second);
  ASSERT_TRUE(loop);
  EXPECT_FALSE(loop->lasts(1h));
  EXPECT_NEAR(loop->length() * static_cast<double>(loop->proved()), 2.5e9, loop->length());
}

TEST_F(Loops, DetoursAreIgnoredOnlyIfTheyLeaveNothingButATime) {
  auto harmless = find(ticking, 0);
  ASSERT_TRUE(harmless);
  EXPECT_FALSE(harmless->lasts(2ms));
  const auto endless = ignore_detours(subject(), *harmless);
  EXPECT_TRUE(endless && endless->is_endless());
  const auto counting = find(ticking, 1);
  ASSERT_TRUE(counting);
  EXPECT_FALSE(ignore_detours(subject(), *counting));
}

TEST_F(Loops, ACountingLoopIsMovedToOneStateFromWhereverItWas) {
  for (const std::uint64_t count : {5, 123'456'789}) {
    words.count = count;
    const auto loop = find(inner_delay, 0, count % 30);
    ASSERT_TRUE(loop);
    EXPECT_TRUE(move_to_repeatable_state(subject(), *loop, kSearch));
    EXPECT_EQ(words.count, 0);
  }
}

TEST_F(Loops, AParkedLoopSeesAWriteAndLeavesAnothersValue) {
  auto loop = find(inner_delay, 0, 1);
  ASSERT_TRUE(loop);
  ParkedLoop parked(std::make_shared<Loop>(std::move(*loop)), *memory);
  const GuestMemory own(getpid());
  parked.catch_up({4, 4}, subject().memory, nullptr);
  EXPECT_EQ(words.count, 4);
  EXPECT_TRUE(parked.memory().changes(own).empty());
  words.count = 1000;
  EXPECT_EQ(parked.memory().changes(own), std::vector{reinterpret_cast<std::uint64_t>(&words.count)});
  parked.catch_up({9, 9}, subject().memory, nullptr);
  EXPECT_EQ(words.count, 1000);
}

}  // namespace
}  // namespace vgrid::busywait
