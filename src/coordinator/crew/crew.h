// The members of a spread run, as the head sees them: it starts them, trades letters with them, notices when
// one falls silent, and dismisses them.
#pragma once

#include "coordinator/crew/launch.h"
#include "coordinator/crew/line.h"
#include "coordinator/crew/scratch_folder.h"

namespace vgrid::crew {

class Crew {
 public:
  struct Mail {
    std::size_t worker;
    Topic topic;
    std::string bytes;
  };

  /// Returns once all have reported. Throws MachineError if they do not, or if their versions differ.
  explicit Crew(const Roster& roster);
  Crew(const Crew&) = delete;
  ~Crew() { dismiss(); }

  std::size_t workers() const { return roster_.workers; }
  int first_rank() const { return roster_.rank ? 0 : 1; }
  /// What the worker's machine calls itself.
  const std::string& machine_of(std::size_t worker) const { return members_[worker + first_rank()].machine; }
  /// "worker 1 on rack7".
  std::string title_of(std::size_t worker) const;

  void send(std::size_t worker, Topic topic, std::string bytes = {});
  /// Waits for a moment. Throws MachineError if the line to all has broken.
  std::optional<Mail> receive();
  bool is_lost(std::size_t worker) const {
    return members_[worker + first_rank()].missed_beats > kMostMissedBeats;
  }
  /// Why a run cannot go on without this worker.
  std::string describe_loss(std::size_t worker) const;

 private:
  struct Member {
    std::string machine;
    int missed_beats = 0;
  };

  void await_line(const Fd& listener);
  void greet();
  void dismiss();
  [[noreturn]] void fail(const std::string& what);

  Roster roster_;
  std::vector<Member> members_;
  ScratchFolder scratch_{"vgrid-mpi"};
  std::unique_ptr<Subprocess> launcher_;
  std::optional<Line> line_;
  Duration silence_{};
};

/// A name that no other run has.
std::string unique_name();

}  // namespace vgrid::crew
