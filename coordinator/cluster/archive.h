// Folders as a stream of bytes in tar's format, and back.
#pragma once

#include <filesystem>
#include <functional>
#include <future>
#include <vector>

#include "core/fd.h"

namespace vgrid::cluster {

/// Gives `take` the folder piece by piece, with modes, owners and times, and without `left_out`. Unpacked, it
/// is called `name`. Returns a line for each file that could not be read.
std::string pack_folder(const std::filesystem::path& folder, const std::string& name,
                        const std::vector<std::filesystem::path>& left_out,
                        const std::function<void(std::string)>& take);

/// libarchive pulls its input, and here that is pushed. So a thread unpacks what comes through a socket pair.
class Unpacker {
 public:
  /// Takes any number of archives, one after the other.
  explicit Unpacker(const std::filesystem::path& folder);
  Unpacker(const Unpacker&) = delete;
  ~Unpacker() { pair_.second = {}; }

  /// An empty piece is the end. Throws MachineError if the files cannot be written.
  void add(std::string_view piece);

 private:
  FdPair pair_;
  std::future<void> done_;
};

}  // namespace vgrid::cluster
