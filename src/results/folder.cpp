#include "results/folder.h"

#include <fmt/chrono.h>

#include "core/errors.h"
#include "core/fd.h"
#include "grid/resolved.h"

namespace vgrid {
namespace {

namespace fs = std::filesystem;

// Making `logs` succeeds for only one of two runs that choose the same folder at once.
bool claim(const fs::path& folder) {
  std::error_code error;
  fs::create_directories(folder, error);
  const bool claimed = !error && fs::is_empty(folder, error) && fs::create_directory(folder / "logs", error);
  if (error)
    throw InputError(fmt::format("cannot make the results folder {}: {}", folder.string(), error.message()));
  return claimed;
}

}  // namespace

ResultsFolder::ResultsFolder(const Experiment& experiment, const std::optional<fs::path>& wanted)
    : grid_(experiment.grid) {
  if (wanted) {
    path_ = *wanted;
    if (!claim(path_))
      throw InputError(fmt::format("{} is not empty, and results are never overwritten", path_.string()));
  } else {
    const std::string name =
        fmt::format("results/{}-{:%Y%m%d-%H%M%S}", experiment.name, fmt::localtime(std::time(nullptr)));
    path_ = name;
    for (int number = 2; !claim(path_); ++number) path_ = fmt::format("{}-{}", name, number);
  }
  write_file(path_ / "resolved.yaml", resolved_yaml(experiment));
}

void ResultsFolder::discard() const {
  std::error_code ignored;
  for (const fs::path& entry : {path_ / "resolved.yaml", path_ / "logs", path_}) fs::remove(entry, ignored);
}

fs::path ResultsFolder::log_of(const Instance& instance, Channel channel) const {
  return path_ / "logs" / instance.task->name /
         (instance.label(grid_) + (channel == Channel::out ? ".out" : ".err"));
}

fs::path ResultsFolder::capture_of(LinkId link) const {
  // A link's name is free text.
  std::string name;
  for (const char letter : grid_[link].name)
    name += letter == '/' ? "%2F" : letter == '%' ? "%25" : std::string(1, letter);
  return path_ / "pcap" / (name + ".pcap");
}

fs::path ResultsFolder::calls_of(HostId host) const {
  return path_ / "calls" / (grid_.name_of(host) + ".log");
}

}  // namespace vgrid
