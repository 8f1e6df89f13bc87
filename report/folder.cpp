#include "report/folder.h"

#include <fmt/chrono.h>

#include "core/errors.h"
#include "core/fd.h"
#include "grid/resolved.h"

namespace vgrid {
namespace {

namespace fs = std::filesystem;

// Making `inner` succeeds for only one of two runs that choose the same folder at once.
bool claim(const fs::path& folder, const char* inner) {
  std::error_code error;
  fs::create_directories(folder, error);
  const bool claimed = !error && fs::is_empty(folder, error) && fs::create_directory(folder / inner, error);
  if (error)
    throw InputError(fmt::format("cannot make the results folder {}: {}", folder.string(), error.message()));
  return claimed;
}

}  // namespace

fs::path claim_folder(const std::string& name, const std::optional<fs::path>& wanted, const char* inner) {
  if (wanted) {
    if (claim(*wanted, inner)) return *wanted;
    throw InputError(fmt::format("{} is not empty, and results are never overwritten", wanted->string()));
  }
  const std::string first =
      fmt::format("{}/{}-{:%Y%m%d-%H%M%S}", kResultsPlace, name, fmt::localtime(std::time(nullptr)));
  fs::path path = first;
  for (int number = 2; !claim(path, inner); ++number) path = fmt::format("{}-{}", first, number);
  return path;
}

ResultsFolder::ResultsFolder(const Experiment& experiment, const std::optional<fs::path>& wanted)
    : ResultsFolder(experiment.grid, claim_folder(experiment.name, wanted, "logs")) {
  write_file(path_ / "resolved.yaml", resolved_yaml(experiment));
}

void ResultsFolder::discard() const {
  std::error_code ignored;
  fs::remove_all(path_ / "record", ignored);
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
