#include <gtest/gtest.h>

#include "interpose/nfs/lock_table.h"
#include "interpose/nfs/name_tree.h"

namespace vgrid::nfs {
namespace {

constexpr auto kFirst = static_cast<HostId>(1);
constexpr auto kSecond = static_cast<HostId>(2);

struct NameTreeTest : testing::Test {
  Reply make(FileId folder, const std::string& name, mode_t mode, HostId client = kFirst) {
    return tree.serve(
        {.operation = Operation::make, .file = folder, .name = name, .settings = {.mode = mode}}, {client});
  }

  NameTree tree{{.mode = S_IFDIR | 0755}};
};

TEST_F(NameTreeTest, AClientCanTellItsOwnChangesFromAnothers) {
  const Attributes known = make(kRootId, "a", S_IFREG).folders.at(0);
  const Attributes after_own = make(kRootId, "b", S_IFREG).folders.at(0);
  EXPECT_LE(after_own.version_before, known.version);
  make(kRootId, "c", S_IFREG, kSecond);
  EXPECT_GT(make(kRootId, "d", S_IFREG).folders.at(0).version_before, after_own.version);
}

TEST_F(NameTreeTest, ARemovedFileStaysUntilItsKeeperClosesIt) {
  const FileId file = make(kRootId, "a", S_IFREG).file.value().id;
  EXPECT_FALSE(
      tree.serve({.operation = Operation::remove, .file = kRootId, .name = "a", .kept = file}, {kFirst})
          .shortened);
  tree.serve({Operation::close, file}, {kSecond});
  EXPECT_EQ(tree.serve({Operation::get_attributes, file}, {kSecond}).error, 0);
  EXPECT_TRUE(tree.serve({Operation::close, file}, {kFirst}).shortened);
  EXPECT_EQ(tree.serve({Operation::get_attributes, file}, {kSecond}).error, ESTALE);
}

TEST_F(NameTreeTest, AFolderCannotMoveIntoItself) {
  const FileId outer = make(kRootId, "a", S_IFDIR).file.value().id;
  const FileId inner = make(outer, "b", S_IFDIR).file.value().id;
  EXPECT_EQ(tree.serve({Operation::rename, kRootId, "a", inner, "c"}, {kFirst}).error, EINVAL);
  EXPECT_EQ(tree.find(kRootId)->links, 3);
}

TEST(LockTable, OnlyOtherClientsAndExclusiveLocksConflict) {
  LockTable locks;
  locks.add(7, kFirst, {0, 100, false});
  locks.add(7, kFirst, {200, 300, true});
  EXPECT_FALSE(locks.conflict(7, kFirst, {.is_exclusive = true}));
  EXPECT_FALSE(locks.conflict(7, kSecond, {0, 200, false}));
  EXPECT_FALSE(locks.conflict(7, kSecond, {100, 200, true}));
  EXPECT_EQ(locks.conflict(7, kSecond, {99, 200, true}).value().end, 100);
  EXPECT_TRUE(locks.conflict(7, kSecond, {299, 400, false}).value().is_exclusive);
}

TEST(LockTable, AClientCanWeakenItsLocksButGainsNoneThatWay) {
  LockTable locks;
  locks.add(7, kFirst, {0, 100, true});
  locks.keep(7, kFirst, {{0, 50, false}, {500, 600, true}});
  EXPECT_FALSE(locks.conflict(7, kSecond, {}));
  EXPECT_FALSE(locks.conflict(7, kSecond, {50, 1000, true}));
  EXPECT_EQ(locks.drop(kFirst), std::vector<FileId>{7});
  EXPECT_FALSE(locks.conflict(7, kSecond, {.is_exclusive = true}));
}

}  // namespace
}  // namespace vgrid::nfs
