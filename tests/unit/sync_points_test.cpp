// Where breakpoints go, and when they are taken out again.
#include <gtest/gtest.h>

#include "interpose/busywait/code_scan.h"
#include "interpose/busywait/poll_counter.h"
#include "interpose/busywait/sync_policy.h"

namespace vgrid::busywait {
namespace {

using Code = std::vector<std::uint8_t>;
using Stop = SyncPolicy::Stop;

Code after_padding(std::initializer_list<Code> instructions) {
  Code code(32, 0x90);
  for (const Code& instruction : instructions)
    code.insert(code.end(), instruction.begin(), instruction.end());
  return code;
}

const Code kLockedAdd{0xf0, 0x83, 0x07, 0x01};
const Code kFence{0xf0, 0x48, 0x83, 0x0c, 0x24, 0x00};
/// `mov $0x010783f0, %eax`, which has a locked addition inside it.
const Code kLookalike{0xb8, 0xf0, 0x83, 0x07, 0x01};
const Code kStore{0x48, 0x89, 0x07};

TEST(CodeScan, FindsAtomicInstructionsButNeitherFencesNorTheirLookalikes) {
  const Code code = after_padding({kLookalike, kFence, kLockedAdd, kStore});
  EXPECT_EQ(atomics_in_function(code), std::vector<std::size_t>{43});
  EXPECT_EQ(last_atomics_in(code), std::vector<std::size_t>{43});
}

TEST(CodeScan, TrustsNothingInAFunctionThatHoldsData) {
  EXPECT_TRUE(atomics_in_function(after_padding({kLockedAdd, {0x06}})).empty());
}

TEST(CodeScan, FindsTheStartOfAStoreWithItsPrefix) {
  EXPECT_EQ(last_store_in(after_padding({kStore})), 32);
  EXPECT_EQ(last_store_in(after_padding({kLookalike})), std::nullopt);
}

int stops_until_removed(SyncPolicy& policy, std::uint64_t site) {
  int stops = 1;
  while (policy.note_stop(site, Stop::useless)) ++stops;
  return stops;
}

TEST(SyncPolicy, ABreakpointStaysWhileSomeOfItsStopsAreUseful) {
  SyncPolicy policy;
  ASSERT_TRUE(policy.admit(1));
  for (int stop = 0; stop < 1000; ++stop)
    ASSERT_TRUE(policy.note_stop(1, stop % 10 ? Stop::useless : Stop::useful));
  EXPECT_LT(stops_until_removed(policy, 1), 1000);
}

TEST(SyncPolicy, OneThatTheEmulatorCannotPassNeverComesBack) {
  SyncPolicy policy;
  policy.admit(1);
  EXPECT_FALSE(policy.note_stop(1, Stop::impossible));
  EXPECT_FALSE(policy.admit(1));
}

TEST(SyncPolicy, SlicesAreLongOnlyWhileAllSynchronisationIsSeen) {
  SyncPolicy policy;
  const Duration first = policy.least_slice();
  const auto release_often = [&] {
    for (int i = 0; i < 100; ++i) policy.note_exact_release();
  };
  release_often();
  EXPECT_GT(policy.least_slice(), 4 * first);
  EXPECT_LT(policy.least_slice(), 1ms);
  policy.note_surprise();
  EXPECT_EQ(policy.least_slice(), first);

  release_often();
  for (const std::uint64_t site : {1, 2}) {
    policy.admit(site);
    policy.note_use(site, 0x1000, 7);
    policy.note_use(site, 0x1000, site == 1 ? 7 : 8);
    stops_until_removed(policy, site);
    EXPECT_EQ(policy.least_slice() <= first, site == 2) << "only the second is used by two threads";
  }
}

TEST(PollCounter, FailedSearchesGrowRareAndALoopThatNapsIsSearchedAfterItsNap) {
  PollCounter polls;
  const auto calls_until_search = [&] {
    int calls = 1;
    while (!polls.note_idle_call(false)) ++calls;
    polls.begin_search();
    return calls;
  };
  const int first = calls_until_search();
  EXPECT_EQ(calls_until_search(), 2 * first);
  polls.note_success(100);
  polls.note_idle_call(true);
  for (int call = 0; call < 8; ++call) EXPECT_FALSE(polls.note_idle_call(false));
  EXPECT_TRUE(polls.note_idle_call(true));
}

}  // namespace
}  // namespace vgrid::busywait
