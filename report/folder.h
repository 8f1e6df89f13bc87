// The results folder and the names in it.
#pragma once

#include "grid/run_report.h"

namespace vgrid {

/// Where results go by default.
constexpr const char* kResultsPlace = "results";

/// Makes a folder, `results/NAME-TIMESTAMP` unless one is wanted, with the folder `inner` in it. Throws
/// InputError for one that is not empty.
std::filesystem::path claim_folder(const std::string& name,
                                   const std::optional<std::filesystem::path>& wanted, const char* inner);

class ResultsFolder {
 public:
  /// Claims the folder, and writes resolved.yaml into it.
  ResultsFolder(const Experiment& experiment, const std::optional<std::filesystem::path>& wanted);
  /// One that is there.
  ResultsFolder(const Grid& grid, std::filesystem::path path) : grid_(grid), path_(std::move(path)) {}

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
