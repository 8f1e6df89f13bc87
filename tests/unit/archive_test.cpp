// Folders on their way between machines.
#include "coordinator/cluster/archive.h"

#include <gtest/gtest.h>
#include <sys/stat.h>

#include "coordinator/cluster/scratch_folder.h"
#include "core/errors.h"

namespace vgrid::cluster {
namespace {

struct ArchiveTest : testing::Test {
  void copy(const std::string& name, Unpacker& unpacker,
            const std::vector<std::filesystem::path>& left_out = {}) {
    EXPECT_EQ(pack_folder(from, name, left_out, [&](const std::string& piece) { unpacker.add(piece); }), "");
  }

  ScratchFolder source{"vgrid-test"};
  ScratchFolder target{"vgrid-test"};
  const std::filesystem::path& from = source.path();
  const std::filesystem::path& to = target.path();
};

TEST_F(ArchiveTest, FilesArriveWithTheirNamesModesTimesAndLinks) {
  const std::string odd_name = "caf\xc3\xa9 \xff" + std::string(150, 'x');
  const std::string large(3 << 20, 'a');
  for (const char* folder : {"deep/empty", "results"}) create_directories(from / folder);
  write_file(from / "deep" / odd_name, large);
  write_file(from / "results/old", "");
  write_file(from / "script", "true");
  permissions(from / "script", std::filesystem::perms{0751});
  last_write_time(from / "script", last_write_time(from) - 1000h + 1ns);
  create_hard_link(from / "script", from / "twin");
  std::filesystem::create_symlink("/nowhere", from / "link");

  Unpacker unpacker(to);
  copy("first", unpacker, {from / "results"});
  copy("second", unpacker);
  unpacker.add("");

  EXPECT_TRUE(read_file(to / "first/deep" / odd_name) == large);
  EXPECT_TRUE(is_directory(to / "first/deep/empty"));
  EXPECT_EQ(status(to / "first/script").permissions(), std::filesystem::perms{0751});
  EXPECT_EQ(last_write_time(to / "first/script"), last_write_time(from / "script"));
  EXPECT_TRUE(equivalent(to / "first/script", to / "first/twin"));
  EXPECT_EQ(read_symlink(to / "first/link"), "/nowhere");
  EXPECT_FALSE(exists(to / "first/results"));
  EXPECT_TRUE(exists(to / "second/results/old"));
}

TEST_F(ArchiveTest, HolesStayHoles) {
  write_file(from / "sparse", "start");
  resize_file(from / "sparse", 1 << 30);
  Unpacker unpacker(to);
  copy(".", unpacker);
  unpacker.add("");
  struct stat copied {};
  stat((to / "sparse").c_str(), &copied);
  EXPECT_EQ(copied.st_size, 1 << 30);
  EXPECT_LT(copied.st_blocks, 1000);
}

TEST_F(ArchiveTest, WhatIsNoArchiveIsAnError) {
  Unpacker unpacker(to);
  EXPECT_THROW((unpacker.add(std::string(1 << 20, 'x')), unpacker.add("")), MachineError);
}

}  // namespace
}  // namespace vgrid::cluster
