// Folders as a stream of bytes, and back. tar does the work.
#pragma once

#include <functional>

#include "core/subprocess.h"

namespace vgrid::crew {

/// Gives `take` the folder piece by piece, with modes, owners and times, and without `left_out`. Unpacked, it
/// is called `name`. Returns tar's complaints, such as of files that it may not read.
std::string pack_folder(const std::filesystem::path& folder, const std::string& name,
                        const std::vector<std::filesystem::path>& left_out,
                        const std::function<void(std::string)>& take);

class Unpacker {
 public:
  /// Takes any number of archives, one after the other.
  explicit Unpacker(const std::filesystem::path& folder);

  /// An empty piece is the end. Throws MachineError if the files cannot be written.
  void add(std::string_view piece);

 private:
  std::filesystem::path folder_;
  FdPair pipe_;
  Subprocess tar_;
};

}  // namespace vgrid::crew
