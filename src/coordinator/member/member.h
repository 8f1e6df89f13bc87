// What a worker of a spread run does for the head, from the survey to its farewell.
#pragma once

#include "coordinator/crew/records.h"
#include "coordinator/crew/scratch_folder.h"
#include "coordinator/member/post.h"
#include "core/cycle_counter.h"

namespace vgrid::crew {

class Member : public Peers {
 public:
  Member(Post& post, Survey survey);

  /// Ends by throwing Dismissed.
  [[noreturn]] void serve();

  std::vector<std::string> exchange(std::vector<std::string> letters) override;

 private:
  Findings look_around();
  void check_share() const;
  Orders await_orders();
  RunReport run(const Orders& orders);
  void send_news(const std::vector<Instance>& instances, Instant now, std::size_t jobs_ended);
  void send_results(const std::filesystem::path& folder);

  Post& post_;
  Survey survey_;
  Experiment experiment_;
  std::optional<ScratchFolder> scratch_;
  RecordBuffer records_;
  /// What the head knows of this worker's instances.
  std::vector<InstanceState> told_;
  std::optional<RealClock::time_point> first_round_;
  WorkerReport effort_;
};

}  // namespace vgrid::crew
