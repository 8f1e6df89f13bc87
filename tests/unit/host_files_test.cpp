// What hosts get from the machine's /proc and tmpfiles.d.
#include <gtest/gtest.h>

#include <sstream>

#include "interpose/fs/proc_constants.h"
#include "virtualizer/host/setup/tmpfiles.h"

namespace vgrid {
namespace {

TEST(ProcPath, AFileHasOneNameHoweverItIsReached) {
  EXPECT_EQ(ProcPath::of("/proc/12/task/13/net/dev").name, "net/dev");
  EXPECT_EQ(ProcPath::of("/jail/proc/uptime").name, "uptime");
  const ProcPath path = ProcPath::of("/proc/12/task/13/stat");
  EXPECT_EQ(std::tie(path.name, path.id, path.is_of_thread), std::tuple("PID/stat", 13, true));
}

TEST(ProcPath, WhatIsNotKnownIsNotConstant) {
  EXPECT_TRUE(is_constant({"PID/cmdline"}, 0444));
  EXPECT_TRUE(is_constant({"sys/vm/swappiness"}, 0644));
  EXPECT_FALSE(is_constant({"sys/fs/a-new-counter"}, 0444));
  EXPECT_FALSE(is_constant({"a-new-file"}, 0644));
}

TEST(Tmpfiles, EtcHidesUsrAndOnlyRunIsMade) {
  namespace fs = std::filesystem;
  const fs::path root = fs::path(testing::TempDir()) / ("tmpfiles-" + std::to_string(getpid()));
  for (const char* folder : {"etc/tmpfiles.d", "usr/lib/tmpfiles.d"}) fs::create_directories(root / folder);
  write_file(root / "etc/passwd", "db:x:70:71::/:\n");
  write_file(root / "etc/group", "db:x:71:\n");
  write_file(root / "usr/lib/tmpfiles.d/a.conf", "d /run/hidden\n");
  write_file(root / "etc/tmpfiles.d/a.conf",
             "# d /run/comment\n\nD /var/run/db 2775 db db -\nd /run/db 0700\n");
  write_file(root / "usr/lib/tmpfiles.d/b.conf",
             "L /run/link - - - - /etc\nd /run/link/out\nd /run/../etc/out\nd /run/x - stranger\n"
             "f+! /run/nologin\nf /run/note - - - - two words\nd /run/%m\n");
  std::ostringstream found;
  for (const auto& entry : setup::read_tmpfiles(root)) found << std::oct << entry;
  fs::remove_all(root);
  EXPECT_EQ(found.str(),
            "\"/run/db\" 42775 106 107 \"\"\n\"/run/link\" 120644 0 0 \"/etc\"\n\"/run/note\" 100644 0 0 "
            "\"two words\"\n");
}

}  // namespace
}  // namespace vgrid
