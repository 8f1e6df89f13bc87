#include <gtest/gtest.h>

#include <set>

#include "interpose/storage/journal.h"
#include "interpose/storage/page_cache.h"

namespace vgrid {
namespace {

/// Takes 1 ms for each page, and 10 ms to seek. Requests do not slow each other.
struct SimpleDisks : Disks {
  struct Pending : Access {
    explicit Pending(EventQueue& events) : timer(events, Owner::coordinator) {}
    Timer timer;
  };

  std::unique_ptr<Access> access(std::size_t, const DiskRequest& request,
                                 std::function<void(bool)> done) override {
    auto pending = std::make_unique<Pending>(events);
    const auto pages = static_cast<int>(request.size.count / Pages::kSize);
    (request.writes ? pages_written : pages_read) += pages;
    pending->timer.set(events.now() + pages * 1ms + (request.seeks ? 10ms : 0ms), [done] { done(false); });
    return pending;
  }
  void run_until(Duration time) {
    while (events.next_time() <= Instant(time)) events.run_next();
  }

  EventQueue events;
  int pages_read = 0;
  int pages_written = 0;
};

TEST(PageSet, AgreesWithASetOfSinglePages) {
  RandomStream random(1, "pages");
  PageSet runs;
  std::set<std::uint64_t> singles;
  for (int step = 0; step < 2000; ++step) {
    const std::uint64_t first = random.next() % 60;
    const Pages pages{first, first + random.next() % 8};
    const bool adds = random.fraction() < 0.5;
    std::uint64_t changed = 0;
    for (std::uint64_t page = pages.first; page < pages.end; ++page)
      changed += adds ? singles.insert(page).second : singles.erase(page);
    ASSERT_EQ(adds ? runs.add(pages) : runs.remove(pages), changed);
    const std::uint64_t page = random.next() % 70;
    ASSERT_EQ(runs.has({page, page + 2}), singles.contains(page) && singles.contains(page + 1));
  }
}

TEST(PageCache, WritesAPageBackOnceAfterHalfAMinute) {
  SimpleDisks disks;
  CachedFile file;
  PageCache cache(disks.events, Owner::coordinator, disks, {1 << 30});
  for (int i = 0; i < 5; ++i) cache.write(file, {0, 3}, nullptr);
  disks.run_until(29s);
  EXPECT_EQ(disks.pages_written, 0);
  disks.run_until(36s);
  EXPECT_EQ(disks.pages_written, 3);
  EXPECT_EQ(disks.events.next_time(), kNever);
}

TEST(PageCache, ReadsAheadOnlyInSequenceAndSkipsHoles) {
  SimpleDisks disks;
  CachedFile file;
  file.data.add({0, 1000});
  PageCache cache(disks.events, Owner::coordinator, disks, {1 << 30});
  for (const Pages pages : {Pages{500, 501}, Pages{2000, 2100}, Pages{500, 501}})
    cache.read(file, pages, nullptr);
  cache.read(file, {100, 101}, nullptr);
  EXPECT_EQ(disks.pages_read, 2);
  cache.read(file, {101, 102}, nullptr);
  EXPECT_EQ(disks.pages_read, 3 + 64);
  disks.run_until(1s);
}

TEST(Loss, AFileEndsAtItsFirstLostPageAndKeepsTheNewestThatSurvives) {
  const auto first = std::make_shared<const std::uint64_t>(1);
  const auto second = std::make_shared<const std::uint64_t>(2);
  Unwritten older{.old_pages = {{0, first}}, .grown_from = 5000};
  Unwritten newer{.old_pages = {{0, second}}, .grown_from = 9000};
  older.pages.add({0, 3});
  newer.pages.add({0, 1});
  newer.pages.add({2, 4});
  RandomStream random(1, "crash");
  EXPECT_EQ(Loss::of({&older, &newer}, random).old_pages.at(0), first);
  EXPECT_EQ(Loss::of({&older, &newer}, random).size, 5000);
  older.chance = 1;
  EXPECT_EQ(Loss::of({&older, &newer}, random).old_pages.at(0), second);
  EXPECT_EQ(Loss::of({&older, &newer}, random).size, 9000);
}

TEST(Journal, ACrashTakesBackTheUncommittedChangesFromTheLastOn) {
  SimpleDisks disks;
  RandomStream random(1, "journal");
  Journal journal(disks.events, Owner::coordinator, disks, 0, random);
  std::string undone;
  journal.add([&] { undone += "a"; });
  disks.run_until(6s);
  journal.add([&] { undone += "b"; });
  journal.add(nullptr);
  journal.add([&] { undone += "c"; });
  journal.add([&] { undone += "d"; });
  journal.crash();
  EXPECT_EQ(undone, "dc");
}

}  // namespace
}  // namespace vgrid
