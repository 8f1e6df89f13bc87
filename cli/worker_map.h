// Which worker has which part of the grid, for `vgrid check`.
#pragma once

#include <nlohmann/json_fwd.hpp>

#include "coordinator/cluster/host_list.h"
#include "grid/experiment.h"
#include "grid/partition.h"

namespace vgrid {

class WorkerMap {
 public:
  WorkerMap(const Experiment& experiment, const cluster::HostList& host_list);

  void print() const;
  void add_to(nlohmann::ordered_json& about) const;

 private:
  struct Entry {
    std::optional<std::string> machine;
    std::size_t hosts = 0;
    std::uint64_t load = 0;
    /// How many hosts it has of each.
    std::map<SiteId, std::size_t> sites;
  };

  const Grid& grid_;
  Partition partition_;
  std::vector<Entry> entries_;
  std::vector<std::string> cut_links_;
};

}  // namespace vgrid
