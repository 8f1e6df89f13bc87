#include "report/real_time.h"

#include <gtest/gtest.h>

namespace vgrid {
namespace {

TEST(RealTime, IsDividedIntoSharesOfTheWhole) {
  EXPECT_EQ(real_time_text({.guests = 5s, .own = 2s, .waiting = 2s, .all = 10s}),
            "Real time: 50% in guests, 20% in vgrid, 20% waiting for workers, and 10% elsewhere, such as in "
            "starting hosts.\n");
}

TEST(RealTime, HasAHintForItsLargestPart) {
  const auto hints = [](const RealTimeUse& use, const char* words) {
    return real_time_text(use).find(words) != std::string::npos;
  };
  EXPECT_TRUE(
      hints({.guests = 9s, .all = 10s, .could_use_more_workers = [] { return true; }}, "--workers auto"));
  EXPECT_TRUE(hints({.waiting = 9s, .all = 10s}, "lookahead"));
  EXPECT_TRUE(hints({.own = 9s, .all = 10s, .events = 1000, .turns = 1, .has_packet_model = true}, "flow"));
  EXPECT_FALSE(hints({.own = 9s, .all = 10s, .events = 1000, .turns = 1}, "flow"));
}

}  // namespace
}  // namespace vgrid
