// Keeps the records of a host's processes and jobs, and gives them to the Recorder. It only observes: a run
// is the same with it and without, and whenever its records are flushed.
#pragma once

#include "interpose/task/host_context.h"
#include "interpose/task/process_table.h"
#include "interpose/trace/injection.h"

namespace vgrid {

class ProcessAccounting {
 public:
  ProcessAccounting(HostContext& host, const ProcessTable& processes) : host_(host), processes_(processes) {}

  void began(Process& child, const Process& parent);
  void executed(Thread& thread, const NewProgram& program);
  /// From now on, the work of this thread's process counts for that job. It must have no other thread.
  void pass_to(Thread& thread, std::optional<InstanceId> client);
  void ended(const Process& process, int wait_status);

  /// Call it after the thread has been given its work, and again whenever that has a new claim.
  void note(Thread& thread, Doing doing);
  /// For a thread whose call, or whose spin, has just begun to wait.
  void note_wait(Thread& thread);

  ConnectionRecord begin_connection(const Process& process, const FourTuple& ends, bool outgoing);

  /// What is still running is from now on recorded as it stood at `end`.
  void end_at(Instant end) { end_ = end; }
  /// Gives the Recorder the records of what is still running.
  void flush() const;

 private:
  bool is_on() const;
  Instant moment() const;
  ProcessRecord record_of(const Process& process) const;
  void flush(const ProcessTree& tree) const;

  HostContext& host_;
  const ProcessTable& processes_;
  Instant end_ = kNever;
  std::uint64_t next_process_ = 0;
  std::uint64_t next_connection_ = 0;
};

}  // namespace vgrid
