#include "core/quantity.h"

#include <cpuid.h>
#include <gtest/gtest.h>
#include <sys/prctl.h>

#include <csignal>

#include "core/cycle_counter.h"
#include "core/errors.h"
#include "core/event_queue.h"
#include "core/kernel_version.h"
#include "core/random.h"

namespace vgrid {
namespace {

TEST(Quantity, UnitsHaveTheirUsualWorth) {
  EXPECT_EQ(parse_duration("25us"), 25us);
  EXPECT_EQ(parse_duration("25 µs"), 25us);
  EXPECT_EQ(parse_duration("1.5 MIN"), 90s);
  EXPECT_EQ(parse_duration("1e-3 s"), 1ms);
  EXPECT_EQ(parse_size("2 kB").count, 2000);
  EXPECT_EQ(parse_size("2 gib").count, 2ULL << 30);
  EXPECT_DOUBLE_EQ(parse_share("0.01%"), 1e-4);
  EXPECT_DOUBLE_EQ(parse_flop_rate("2 Gflop/s"), 2e9);
  EXPECT_EQ(parse_date("2001-09-09T03:46:40+02:00").time_since_epoch(), 1'000'000'000s);
}

TEST(Quantity, LetterCaseTellsBitsFromBytes) {
  for (const char* bits : {"8 Mbit/s", "8Mbps", "8 Mb/s", "8 mbit/s", "8000 Kbps"}) {
    EXPECT_EQ(parse_rate(bits).per_second, 8'000'000) << bits;
  }
  for (const char* bytes : {"1 MB/s", "1 MBps", "1000 KB/s"})
    EXPECT_EQ(parse_rate(bytes).per_second, 8'000'000) << bytes;
  EXPECT_THROW(parse_rate("1 mb/s"), InputError);
}

TEST(Quantity, WhatCouldBeMisreadIsRefused) {
  for (const char* text : {"5", "1,5 s", "-1 s", "5 m", "nan s", "1e99 d", ""}) {
    EXPECT_THROW(parse_duration(text), InputError) << text;
  }
  EXPECT_THROW(parse_share("0.1"), InputError);
  EXPECT_THROW(parse_share("101%"), InputError);
  EXPECT_THROW(parse_date("2030-02-30"), InputError);
}

TEST(Quantity, TextParsesBackExactly) {
  for (const Duration span : {Duration(1), Duration(7 * 24h + 1ns), Duration(90min)}) {
    EXPECT_EQ(parse_duration(to_text(span)), span);
  }
  EXPECT_EQ(to_text(Bytes{16 << 20}), "16 MiB");
  EXPECT_EQ(to_text(BitRate{2'500'000'000}), "2500 Mbit/s");
}

TEST(KernelVersion, TheTruePatchLevelIsFoundInADistributionsDetails) {
  const auto loses = [](const char* release, const char* details) {
    return KernelVersion::of(release, details).can_lose_replies();
  };
  EXPECT_TRUE(loses("6.1.0-40-amd64", "#1 SMP PREEMPT_DYNAMIC Debian 6.1.153-1 (2025-09-20)"));
  EXPECT_FALSE(loses("6.1.0-41-amd64", "#1 SMP PREEMPT_DYNAMIC Debian 6.1.158-1 (2025-11-09)"));
  EXPECT_TRUE(loses("6.8.0-45-generic", "Ubuntu 6.8.0-45.45-generic 6.8.12"));
  EXPECT_FALSE(loses("6.12.57+deb13-amd64", ""));
  EXPECT_FALSE(loses("7.0", ""));
}

TEST(EventQueue, TiesGoByMakerAndThenByItsOwnCount) {
  EventQueue events;
  std::string order;
  const auto make = [&](Instant when, Owner maker, char name) {
    events.schedule(when, maker, [&events, &order, name] {
      events.schedule(Instant(1s), Owner{9}, [&order, name] { order += name; });
    });
  };
  make(Instant(1ms), Owner{2}, 'c');
  make(Instant(2ms), Owner{1}, 'a');
  make(Instant(3ms), Owner{2}, 'd');
  make(Instant(4ms), Owner{1}, 'b');
  while (events.next_time() != kNever) events.run_next();
  EXPECT_EQ(order, "abcd");
}

TEST(EventQueue, WhatIsNotCancelledRunsInOrder) {
  EventQueue events;
  RandomStream random(1, "times");
  std::vector<std::pair<Instant, EventQueue::Handle>> planned;
  std::vector<Instant> expected;
  std::vector<Instant> seen;
  for (int i = 0; i < 1000; ++i) {
    const Instant time(Duration(random.next() % 500));
    planned.emplace_back(time,
                         events.schedule(time, Owner::coordinator, [&] { seen.push_back(events.now()); }));
  }
  for (const auto& [time, handle] : planned)
    random.next() % 2 ? events.cancel(handle) : expected.push_back(time);
  while (events.next_time() != kNever) events.run_next();
  std::ranges::sort(expected);
  EXPECT_EQ(seen, expected);
}

TEST(EventQueue, ATimerTakesItsEventWithIt) {
  EventQueue events;
  Timer(events, Owner{1}).set(Instant(1s), [] { FAIL(); });
  EXPECT_EQ(events.next_time(), kNever);
}

TEST(RandomStream, DependsOnSeedAndNameAlone) {
  EXPECT_EQ(RandomStream(1, "a").next(), RandomStream(1, "a").next());
  EXPECT_NE(RandomStream(1, "a").next(), RandomStream(2, "a").next());
  EXPECT_NE(RandomStream(1, "a").next(), RandomStream(1, "b").next());
}

bool has_cycle_counter() {
  int mode = 0;
  prctl(PR_GET_TSC, &mode);
  return mode == PR_TSC_ENABLE;
}

// Each runs in a child, as it changes how the process takes SIGSEGV.
TEST(CycleCounter, CpuidComesBackWhenItIsNeeded) {
  const auto highest_leaf = __get_cpuid_max(0, nullptr);
  const auto ask_without = [&] {
    give_up_cycle_counter();
    give_up_cpuid();
    _exit(__get_cpuid_max(0, nullptr) == highest_leaf ? 0 : 1);
  };
  EXPECT_EXIT(ask_without(), testing::ExitedWithCode(0), "");
}

TEST(CycleCounter, ComesBackOnlyForWhatReadsIt) {
  const auto check = [] {
    give_up_cycle_counter();
    const auto earlier = RealClock::roughly();
    const bool tells_time_without = RealClock::now() >= earlier && !has_cycle_counter();
    _exit(tells_time_without && __builtin_ia32_rdtsc() > 0 && has_cycle_counter() ? 0 : 1);
  };
  EXPECT_EXIT(check(), testing::ExitedWithCode(0), "");
}

TEST(CycleCounter, OtherFaultsStillKill) {
  const auto fault = [] {
    signal(SIGSEGV, SIG_DFL);
    give_up_cycle_counter();
    // The kernel reports this instruction as it does a trapped rdtsc.
    asm volatile("hlt");
  };
  EXPECT_EXIT(fault(), testing::KilledBySignal(SIGSEGV), "");
}

}  // namespace
}  // namespace vgrid
