// Where the workers of a run are: on this machine, on those of a hostfile, or wherever a batch job put them.
#pragma once

#include <optional>
#include <string>
#include <vector>

namespace vgrid::cluster {

struct HostList {
  std::size_t workers = 1;
  /// From a hostfile: each worker's machine, as ssh knows it.
  std::vector<std::string> machines;
  /// This process is one of several that mpirun or srun has started.
  std::optional<int> rank;

  bool needs_mpi() const { return workers > 1 || !machines.empty(); }
};

/// From `--workers` and `--hostfile`. Throws InputError.
HostList host_list_of(std::optional<std::int64_t> workers, const std::optional<std::string>& hostfile);
/// The same, unless mpirun or srun has started this process among others.
HostList actual_host_list(std::optional<std::int64_t> workers, const std::optional<std::string>& hostfile);

}  // namespace vgrid::cluster
