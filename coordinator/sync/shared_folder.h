// Notices the first use of /grid/shared in a run on several workers, by whatever program and path.
//
// The folder starts empty, so its use begins when a guest makes an entry in it.
#pragma once

#include <sys/stat.h>

#include "core/recorder.h"
#include "virtualizer/host/run_folders.h"

namespace vgrid {

class SharedFolder {
 public:
  SharedFolder(const RunFolders& folders, Recorder& recorder);

  /// The first time that it finds it used, it marks the run as not repeatable, or throws MachineError if some
  /// machine does not see the folder.
  void check_use();

 private:
  timespec modified() const;

  const RunFolders& folders_;
  Recorder& recorder_;
  std::filesystem::path path_;
  timespec at_start_;
  bool is_used_ = false;
};

}  // namespace vgrid
