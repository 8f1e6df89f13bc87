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

  void send(std::size_t worker, Channel channel, std::string bytes) override;
  std::string receive(std::size_t worker, Channel channel, const Meanwhile& meanwhile) override;
  void end_exchange() override;

 private:
  int rank_of(std::size_t worker) const { return request_.first_rank + static_cast<int>(worker); }
  PreflightReply run_preflight();
  void check_share();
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
