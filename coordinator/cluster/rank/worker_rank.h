// What a worker of a run on several workers does for the controller, from the preflight check to its final
// report.
#pragma once

#include "coordinator/cluster/rank/messenger.h"
#include "coordinator/cluster/records.h"
#include "coordinator/cluster/scratch_folder.h"
#include "core/cycle_counter.h"

namespace vgrid::cluster {

class WorkerRank : public Peers {
 public:
  WorkerRank(Messenger& messenger, PreflightRequest preflight);

  /// Ends by throwing ShutDown.
  [[noreturn]] void serve();

  std::vector<std::string> exchange(std::vector<std::string> messages) override;

 private:
  PreflightReply run_preflight();
  void check_share() const;
  RunConfiguration await_configuration();
  RunReport run(const RunConfiguration& configuration);
  void send_progress(const std::vector<Instance>& instances, Instant now, std::size_t jobs_ended);
  void send_results(const std::filesystem::path& folder);

  Messenger& messenger_;
  PreflightRequest request_;
  Experiment experiment_;
  std::optional<ScratchFolder> scratch_;
  RecordBuffer records_;
  /// What the controller knows of this worker's instances.
  std::vector<InstanceState> told_;
  std::optional<RealClock::time_point> first_window_;
  WorkerReport effort_;
};

}  // namespace vgrid::cluster
