// Keeps the records of a host's processes and jobs, and hands them to the Recorder. It only looks: a run is
// the same with it and without, and wherever its checkpoints fall.
#pragma once

#include "interpose/gate/injection.h"
#include "interpose/process.h"

namespace vgrid {

class Chronicle {
 public:
  explicit Chronicle(GuestHost& host) : host_(host) {}

  void began(Process& child, const Process& parent);
  void executed(Thread& thread, const NewProgram& program);
  /// From now on, the work of this thread's process counts for that job. It must have no other thread.
  void pass_to(Thread& thread, std::optional<InstanceId> client);
  void ended(const Process& process, int wait_status);

  /// Call it after the thread has been given its work, and again whenever that has a new claim.
  void note(Thread& thread, Doing doing);
  /// For a thread whose call, or whose spin, has just begun to wait.
  void note_wait(Thread& thread);

  ConnectionRecord begin_connection(const Process& process, const Ends& ends, bool outgoing);

  /// What is still running is from now on recorded as it stood at `end`.
  void end_at(Instant end) { end_ = end; }
  /// Hands in what is still running.
  void hand_in() const;

 private:
  bool is_on() const;
  Instant moment() const;
  ProcessRecord record_of(const Process& process) const;
  void hand_in(const Lineage& lineage) const;

  GuestHost& host_;
  Instant end_ = kNever;
  std::uint64_t processes_ = 0;
  std::uint64_t connections_ = 0;
};

}  // namespace vgrid
