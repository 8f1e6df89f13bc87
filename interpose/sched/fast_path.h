// Lets a busy guest read the clock, and make the transfers that nobody else can notice, without being
// intercepted.
//
// A turn runs at one instant, ahead of everything else on the worker. So the thread may do by itself only
// what wakes nobody or can be held back, and may tell the time only while it has a core to itself.
#pragma once

#include "interpose/sched/fixed_clock.h"
#include "interpose/sched/ring_calls.h"
#include "interpose/sched/worker_core.h"
#include "interpose/task/host_context.h"
#include "interpose/task/process_table.h"

namespace vgrid::fast {

class FastPath {
 public:
  FastPath(HostContext& host, const ProcessTable& processes, const SeccompListener& listener,
           WorkerCore& core)
      : host_(host),
        processes_(processes),
        listener_(listener),
        core_(core),
        page_(&core.shared_page->page()) {}

  /// The worker itself reads or writes the other end of this pipe, so its use must never go unseen.
  void exclude_pipe(ino_t inode) { excluded_pipes_.insert(inode); }

  /// For a call that is about to be let go: grants its descriptor, if that is safe. Once the process has made
  /// enough calls that could have been fast, gives it a descriptor of the shared pages and returns the
  /// number; the thread must then be stopped for `map_pages`.
  std::optional<int> consider(Call& call, const Outcome& outcome) const;
  void map_pages(Thread& thread, int descriptor) const;
  /// For a thread that is stopped at an `rdtsc`. Returns true if that has been patched, and is to be run
  /// again.
  static bool take_over_counter(Thread& thread, std::uint64_t site);
  /// For a thread that is about to take a signal.
  static void note_signal(Thread& thread);

  /// Fills in the shared page for a turn of this thread. `cpu_time` is what the process's CPU clock shows at
  /// the present virtual time.
  void open(Thread& thread, Duration cpu_time);
  /// The same under `cpu: fixed`.
  void open_fixed(Thread& thread, bool may_read_clock);
  /// Follows either of those, for a turn that begins with this outcome.
  void open_ring(const Thread& thread, const Outcome& outcome, bool is_traced);
  /// For a stopped thread: whether it is in the middle of something that must not be cut in two.
  bool is_in_call(const Thread& thread) const;
  /// For a thread that has faulted. Returns true if that was in a copy of vgrid's, which now fails instead.
  static bool fail_copy(Thread& thread);
  /// Under `cpu: fixed`, makes the readings of the clock so far count as turns.
  void close_fixed_clock(Thread& thread) { fixed_clock_.close(thread); }
  /// This much of the turn's CPU time has turned out to be vgrid's, so the vDSO's clock must leave it out.
  void discount(Duration overhead);
  RingCalls& ring() { return ring_; }
  /// Before a turn of a recorded run, or of a replay with these timings.
  void begin_timings(const std::vector<std::int64_t>* replayed);
  std::vector<std::int64_t> take_timings();
  /// Returns what the readings of the clock have cost, and keeps the thread from going on before the last of
  /// them.
  Duration close(Thread& thread);

 private:
  void show_clocks();
  bool has_pipe_to_itself(const Call& call, const GuestFile& pipe) const;
  std::uint64_t Grants::*grant_for(Call& call) const;

  HostContext& host_;
  const ProcessTable& processes_;
  const SeccompListener& listener_;
  WorkerCore& core_;
  Page* page_;
  FixedClock fixed_clock_{host_, *page_};
  RingCalls ring_{host_, page_->ring, core_.overheads};
  std::set<ino_t> excluded_pipes_;
  /// The thread that had the host's last turn, and how many it had had in a row before.
  pid_t last_runner_ = 0;
  int turns_in_a_row_ = 0;
};

}  // namespace vgrid::fast
