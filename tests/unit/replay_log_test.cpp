// The stored form of a record.
#include "interpose/task/replay_log.h"

#include <gtest/gtest.h>
#include <unistd.h>

#include "core/errors.h"

namespace vgrid {
namespace {

// Records that users have kept depend on these bytes.
TEST(NumberStream, HasTheDocumentedBytes) {
  std::string bytes;
  for (const std::int64_t number : {0, -1, 1, 64, -65}) append_number(bytes, number);
  EXPECT_EQ(bytes, std::string("\x00\x01\x02\x80\x01\x81\x01", 7));
}

TEST(ReplayLog, GivesATurnBeforeTheNumbersThatCameDuringIt) {
  const std::filesystem::path file = testing::TempDir() + "replay-log-" + std::to_string(getpid());
  const auto where = [] { return "here"; };
  RecordedTurn turn{.ending = 7, .charge = {30ns, 10ns, 20ns}, .timings = {5, 3, INT64_MAX / 2}};
  turn.cut = {{0x1000, {{{8, 8, true}, ~0ULL, 0xff}}}, 1ms, 2ms};
  ReplayLog recording(file, false, where);
  recording.begin_turn();
  recording.exchange(INT64_MIN);
  recording.end_turn(turn);
  recording.flush();

  ReplayLog replay(file, true, where);
  std::filesystem::remove(file);
  const RecordedTurn again = replay.begin_turn();
  EXPECT_EQ(std::tie(again.ending, again.charge.time, again.timings),
            std::tie(turn.ending, turn.charge.time, turn.timings));
  EXPECT_EQ(again.cut.value().point.steady.at(0).bits, ~0ULL);
  EXPECT_EQ(replay.exchange(0), INT64_MIN);
  EXPECT_THROW(replay.exchange(0), MachineError);
}

}  // namespace
}  // namespace vgrid
