// Tells the Recorder of each program that guests run, with a hash of its file. A file is read once.
#pragma once

#include <map>
#include <tuple>

#include "core/fd.h"
#include "core/recorder.h"

namespace vgrid {

class Programs {
 public:
  explicit Programs(Recorder& recorder) : recorder_(recorder) {}
  /// Returns the hash, or nothing for a file that cannot be read. `link` is one of /proc's.
  std::string identify(const std::string& link);

 private:
  Recorder& recorder_;
  /// By inode, size and time of change. Each host's overlay gives the same file another device.
  std::map<std::tuple<std::uint64_t, std::int64_t, Duration>, std::string> hashes_;
};

}  // namespace vgrid
