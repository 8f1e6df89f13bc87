#include "core/series.h"

#include <gtest/gtest.h>

namespace vgrid {
namespace {

TEST(Series, KeepsItsTotalsWithinItsBound) {
  Series series(Instant{}, 32);
  for (int second = 0; second < 100'000; ++second) {
    series.extend(Instant(second * 1s), {});
    series.count(3, 1);
    series.extend(Instant(second * 1s + 1ms), {static_cast<double>(second % 7), 2});
  }
  const Spans spans = series.spans();
  EXPECT_LE(spans.size(), 32);
  // 14,285 whole weeks of 0 to 6, and then 0 to 4.
  EXPECT_NEAR(totals(spans)[0], (14'285 * 21 + 10) * 1e-3, 1e-6);
  EXPECT_NEAR(totals(spans)[1], 200, 1e-6);
  EXPECT_NEAR(totals(spans)[3], 100'000, 1e-4);
}

TEST(Series, IdleTimeCostsNoDetail) {
  Series series(Instant{}, 8);
  series.extend(Instant(1ms), {1});
  series.extend(Instant(24h), {});
  series.extend(Instant(24h + 2ms), {3});
  const Spans spans = series.spans();
  ASSERT_EQ(spans.size(), 2);
  EXPECT_EQ(spans[0].end, Instant(1ms));
  EXPECT_EQ(spans[1].start, Instant(24h));
  EXPECT_EQ(spans[1].means[0], 3);
}

TEST(Series, PartsAddUpAtEachTime) {
  const Spans first{{Instant(0s), Instant(2s), {1}}};
  const Spans second{{Instant(1s), Instant(3s), {4}}};
  const Spans sum = sum_of({&first, &second}, 16);
  ASSERT_EQ(sum.size(), 3);
  EXPECT_EQ(std::tuple(sum[0].means[0], sum[1].means[0], sum[2].means[0]), std::tuple(1, 5, 4));
}

}  // namespace
}  // namespace vgrid
