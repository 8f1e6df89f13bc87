// A host that is running, of either kind, as the coordinator sees it.
#pragma once

#include "grid/experiment.h"
#include "interpose/task/guest_file.h"
#include "interpose/task/process_tree.h"
#include "interpose/task/worker.h"

namespace vgrid {

struct Launch {
  const Task& task;
  /// Index among the task's instances.
  std::size_t rank;
  bool on_terminal;
  /// Its stdout should make it flush each line.
  bool is_line_buffered;
  /// It has run before a reboot, and may have changed its `files`.
  bool is_restart;
  std::function<std::array<Fd, 3>()> make_stdio;

  /// As init/launch_request.h describes it.
  std::string request(const Grid& grid, HostId host) const;
};

class RunningHost {
 public:
  RunningHost() = default;
  RunningHost(const RunningHost&) = delete;
  virtual ~RunningHost() = default;

  /// The program starts at the present virtual time.
  virtual void launch(Launch launch, std::shared_ptr<ProcessTree> tree) = 0;
  virtual void kill(const ProcessTree& tree, int signal, Whom whom) = 0;
  virtual Duration cpu_time(const Account& account) = 0;
  /// Throws MachineError if the host has been killed from outside the run.
  virtual void check() const {}
  /// What the threads of a process tree wait for, as far as that is known. Each stack counts `stacks_left`
  /// down.
  virtual std::vector<ThreadReport> describe(const ProcessTree& tree, std::size_t& stacks_left) const = 0;
  /// Lets a record keep what a task has printed, or a replay compare it.
  virtual void check_output(std::string_view /*bytes*/, const Task& /*task*/) const {}
  /// The run is over, and its services have stopped.
  virtual void close() const {}
  /// Returns true if the port is known to be open. Otherwise `on_serving` is called for it once it is.
  virtual bool await_port(std::uint16_t port) = 0;

  /// Takes on a new speed, load or clock.
  virtual void change(const Change& change) = 0;
  /// The run turns out to have ended at a time that has passed, so nothing after it is to be charged.
  virtual void end_at(Instant /*end*/) {}
  /// Gives the Recorder what has been measured so far.
  virtual void flush() const {}
  /// Kills every guest, and forgets the launches that have not begun.
  virtual void crash() = 0;
  /// Clears what does not outlast a crash. The host's disk does.
  virtual void reboot() = 0;

  /// Where the worker finds a path of the host's view.
  virtual std::string outside_path(std::string_view path) const = 0;

  // For a guest that has vgrid's own stdin. A virtual machine's kernel notices these by itself.
  /// False if no guest is waiting to read this file.
  virtual bool may_await(const InodeKey& /*input*/) const { return true; }
  /// vgrid has opened, resized or written to the master of one of the host's terminals.
  virtual void terminal_changed(const GuestFile& /*master*/) {}
  /// vgrid has passed on input between two events.
  virtual void input_came() {}

  std::function<void(std::uint16_t port)> on_serving;
};

}  // namespace vgrid
