// The results folder and the names in it.
#pragma once

#include "grid/run_report.h"

namespace vgrid {

class ResultsFolder {
 public:
  /// Makes the folder, `results/NAME-TIMESTAMP` unless one is given, and writes resolved.yaml into it. Throws
  /// InputError for a folder that is not empty.
  ResultsFolder(const Experiment& experiment, const std::optional<std::filesystem::path>& wanted);

  /// For a run that was refused before it began.
  void discard() const;

  const std::filesystem::path& path() const { return path_; }
  std::filesystem::path log_of(const Instance& instance, Channel channel) const;
  std::filesystem::path calls_of(HostId host) const;
  std::filesystem::path capture_of(LinkId link) const;

 private:
  const Grid& grid_;
  std::filesystem::path path_;
};

}  // namespace vgrid
