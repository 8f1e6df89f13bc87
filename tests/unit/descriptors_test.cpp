// How a worker keeps descriptors: its own, those that it borrows, and their entries in its epoll.
#include <gtest/gtest.h>
#include <poll.h>
#include <sys/epoll.h>
#include <sys/socket.h>
#include <unistd.h>

#include <filesystem>

#include "core/descriptor_store.h"
#include "interpose/task/descriptor_cache.h"

namespace vgrid {
namespace {

void send_byte(int socket) { ASSERT_EQ(write(socket, "x", 1), 1); }

std::size_t open_descriptors() {
  return std::distance(std::filesystem::directory_iterator("/proc/thread-self/fd"), {});
}

TEST(DescriptorStore, AFileThatIsAwayIsStillWatchedAndComesBack) {
  constexpr std::size_t kLimit = 128;
  DescriptorStore store(kLimit);
  Watcher watcher;
  FdPair pair = socket_pair(SOCK_STREAM);
  int events = 0;
  const auto watch = watcher.watch_until_closed(pair.first.get(), EPOLLIN, [&](unsigned) { ++events; });
  const DescriptorStore::Handle watched = store.keep(std::move(pair.first));
  FdPair other = socket_pair(SOCK_STREAM);
  DescriptorStore::Handle closed = store.keep(std::move(other.first));

  std::vector<DescriptorStore::Handle> many;
  for (std::size_t i = 0; i < 3 * kLimit; ++i) {
    many.push_back(store.keep(memory_file("test", "")));
    store.make_room();
    ASSERT_LT(open_descriptors(), kLimit);
  }
  send_byte(pair.second.get());
  watcher.dispatch();
  EXPECT_EQ(events, 1);
  EXPECT_EQ(poll_now(watched.get(), POLLIN), POLLIN);
  EXPECT_EQ(poll_now(other.second.get(), 0), 0);
  closed = {};
  EXPECT_EQ(poll_now(other.second.get(), 0), POLLHUP);
}

TEST(Watcher, ARegistrationServesOneWaitAfterAnother) {
  Watcher watcher;
  const FdPair pair = socket_pair(SOCK_STREAM);
  Watcher::Registration registration(pair.first.get());
  std::string woken;
  for (const char name : {'a', 'b'}) {
    Watcher::Watch watch = watcher.begin_watch([&woken, name](unsigned) { woken += name; });
    ASSERT_TRUE(watch.add(registration, EPOLLIN));
    watcher.dispatch();
    send_byte(pair.second.get());
    watcher.dispatch();
    char byte = 0;
    ASSERT_EQ(read(pair.first.get(), &byte, 1), 1);
  }
  send_byte(pair.second.get());
  watcher.dispatch();
  EXPECT_EQ(woken, "ab");
}

TEST(Watcher, WakesOnlyThoseWhoWantTheEventAndTheOldestFirst) {
  Watcher watcher;
  const FdPair pair = socket_pair(SOCK_STREAM);
  Watcher::Registration registration(pair.first.get());
  std::string woken;
  Watcher::Watch first = watcher.begin_watch([&](unsigned) { woken += '1'; });
  Watcher::Watch second = watcher.begin_watch([&](unsigned) { woken += '2'; });
  Watcher::Watch urgent = watcher.begin_watch([&](unsigned) { woken += '!'; });
  second.add(registration, EPOLLIN);
  urgent.add(registration, EPOLLPRI);
  first.add(registration, EPOLLIN);
  send_byte(pair.second.get());
  watcher.dispatch();
  EXPECT_EQ(woken, "12");
}

std::shared_ptr<GuestFile> socket_numbered(int number) {
  return std::make_shared<GuestFile>(number, socket_pair(SOCK_STREAM).first);
}

TEST(DescriptorCache, KeepsSocketsByProcessUntilTheyAreDropped) {
  DescriptorCache cache(8);
  for (const int number : {3, 4, 5}) cache.offer(100, socket_numbered(number));
  cache.offer(101, socket_numbered(4));
  cache.offer(100, std::make_shared<GuestFile>(6, memory_file("regular", "")));
  cache.drop(100, 4, UINT32_MAX);
  EXPECT_TRUE(cache.find(100, 3));
  EXPECT_TRUE(cache.find(101, 4));
  EXPECT_EQ(cache.size(), 2U);
}

TEST(DescriptorCache, AFullOneMakesRoomForWhatKeepsComing) {
  DescriptorCache cache(2);
  const auto waited_on = socket_numbered(3);
  cache.offer(100, waited_on);
  cache.offer(100, socket_numbered(4));
  cache.offer(100, socket_numbered(5));
  EXPECT_FALSE(cache.find(100, 5));
  for (int i = 0; i < 100 && !cache.find(100, 5); ++i) cache.offer(100, socket_numbered(5));
  EXPECT_TRUE(cache.find(100, 5));
  EXPECT_TRUE(cache.find(100, 3));
  EXPECT_EQ(cache.size(), 2U);
}

}  // namespace
}  // namespace vgrid
