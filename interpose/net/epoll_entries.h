// What an epoll holds, as /proc shows it.
#pragma once

#include <cstdint>
#include <vector>

#include "interpose/task/inode_key.h"

namespace vgrid {

struct EpollEntry {
  /// The descriptor that it was added as.
  int number;
  std::uint32_t events;
  std::uint64_t data;
  InodeKey file;
};

std::vector<EpollEntry> epoll_entries(int epoll);

}  // namespace vgrid
