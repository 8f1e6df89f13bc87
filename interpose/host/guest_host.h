// The guests of one running host, as the rest of vgrid sees them. This class puts the interposer's parts
// together, and is the only one that knows them all.
#pragma once

#include "core/transport.h"
#include "interpose/host/interposer.h"
#include "interpose/task/guest_file.h"
#include "interpose/task/host_model.h"
#include "interpose/task/process_tree.h"

namespace vgrid {

namespace nfs {
class Server;
}

class GuestHost {
 public:
  /// A host's init, traced and stopped, with the filter of `traps()` installed.
  struct Init {
    pid_t pid;
    Fd listener;
  };

  GuestHost(Interposer& interposer, HostModel& model, Transport& transport, Init init);
  GuestHost(const GuestHost&) = delete;
  ~GuestHost();

  /// Init's next child will be the root of this process tree.
  void expect(std::shared_ptr<ProcessTree> tree);
  /// The worker holds the other end of this stdin, stdout or stderr. With `is_line_buffered`, guests are told
  /// that it is a terminal.
  void note_stdio(const InodeKey& pipe, bool is_line_buffered);
  /// A copy of one of init's descriptors.
  Fd borrow_from_init(int number) const;
  /// Call after sending init a message.
  void wake_init();
  /// Throws MachineError if init has been killed from outside the run.
  void check_init() const;

  void kill(const ProcessTree& tree, int signal, Whom whom);
  /// Kills every process but init, and takes back what had not reached a disk.
  void crash();
  /// Restarts the uptime, and forgets what a boot would.
  void reboot();
  /// `drift` is in parts per million.
  void change_clock(std::optional<Duration> step, std::optional<double> drift);

  /// Whether a TCP socket listens on the port, or a UDP socket has it.
  bool serves(std::uint16_t port) const;
  /// Sets what is called when a port begins to be served.
  void on_serving(std::function<void(std::uint16_t port)> callback);

  /// Whether a thread waits for this file.
  bool awaits(const InodeKey& file) const;
  /// vgrid has opened, resized or written to the master of one of the host's terminals.
  void terminal_changed(const GuestFile& master);
  /// Call after changing something that guests may be waiting for.
  void wake_affected();

  Duration cpu_time(const Account& account) const;
  /// What each thread of a process tree waits for. Each stack that it reads counts `stacks_left` down.
  std::vector<ThreadReport> describe(const ProcessTree& tree, std::size_t& stacks_left) const;
  bool has_process(pid_t guest_pid) const;
  void write_core(pid_t guest_pid, const Fd& file) const;
  /// For a record or a replay: the job or service of this title has printed something.
  void check_output(std::string_view bytes, const std::string& title) const;
  /// Writes the rest of its record.
  void close_log() const;
  /// The run turns out to have ended at a time that has passed, so nothing after it is to be charged.
  void end_at(Instant end);
  /// Gives the Recorder what has been measured so far.
  void flush() const;
  /// Null unless it serves a shared file system.
  const nfs::Server* file_server() const;
  /// What its guests have got from other hosts by /grid/shared.
  Bytes read_from_others() const;
  /// `sink` gets a line for each intercepted call, as that ends.
  void log_calls(std::function<void(const std::string&)> sink);

 private:
  struct Parts;
  std::unique_ptr<Parts> parts_;
};

}  // namespace vgrid
