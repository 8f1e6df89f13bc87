#include "interpose/net/epoll_entries.h"

#include <sys/sysmacros.h>

#include <algorithm>
#include <sstream>

#include "core/fd.h"

namespace vgrid {

// Each has a line such as "tfd: 5 events: 19 data: 7f00 pos:0 ino:61af sdev:7".
std::vector<EpollEntry> epoll_entries(int epoll) {
  std::string text = read_file("/proc/self/fdinfo/" + std::to_string(epoll)).value_or("");
  std::ranges::replace(text, ':', ' ');
  std::istringstream words(text);
  std::vector<EpollEntry> entries;
  for (std::string word; words >> word;) {
    if (word != "tfd") continue;
    EpollEntry& entry = entries.emplace_back();
    unsigned device = 0;
    words >> std::dec >> entry.number >> word >> std::hex >> entry.events >> word >> entry.data >> word >>
        word >> word >> entry.file.number >> word >> device;
    // The kernel prints its own form of a device number.
    entry.file.device = makedev(device >> 20, device & 0xfffff);
  }
  return entries;
}

}  // namespace vgrid
