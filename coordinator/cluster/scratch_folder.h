// A folder under $TMPDIR that goes with all that it holds.
#pragma once

#include <filesystem>

namespace vgrid::cluster {

class ScratchFolder {
 public:
  explicit ScratchFolder(const std::string& prefix);
  ScratchFolder(const ScratchFolder&) = delete;
  ~ScratchFolder();

  const std::filesystem::path& path() const { return path_; }

 private:
  std::filesystem::path path_;
};

}  // namespace vgrid::cluster
