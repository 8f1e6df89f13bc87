#include "interpose/host/guest_host.h"

#include <fmt/format.h>

#include "core/errors.h"
#include "interpose/fs/mapped_files.h"
#include "interpose/fs/proc_files.h"
#include "interpose/fs/terminals.h"
#include "interpose/host/core_file.h"
#include "interpose/host/thread_report.h"
#include "interpose/net/host_sockets.h"
#include "interpose/netlink/host_netlink.h"
#include "interpose/nfs/mounts.h"
#include "interpose/sched/futexes.h"
#include "interpose/sched/process_lifecycle.h"
#include "interpose/sched/scheduler.h"
#include "interpose/sched/traced_turns.h"
#include "interpose/syscalls/table.h"
#include "interpose/task/cpu_usage.h"
#include "interpose/task/host_context.h"
#include "interpose/task/memory_limit.h"
#include "interpose/task/process_table.h"
#include "interpose/task/signals.h"
#include "interpose/task/thread.h"
#include "interpose/task/timekeeper.h"

namespace vgrid {
namespace {

dev_t device_of(const std::string& path) {
  struct stat status {};
  checked(stat(path.c_str(), &status), "look at " + path);
  return status.st_dev;
}

}  // namespace

// The order of the members is that in which they need each other.
struct GuestHost::Parts {
  Parts(Interposer& shared, HostModel& model, Transport& transport, Init init)
      : context(shared.worker, model, device_of(fmt::format("/proc/{}/root/proc", init.pid))),
        listener(shared.worker.own_descriptors.keep(std::move(init.listener))),
        sockets(context, process_accounting, transport),
        files(shared.files),
        mounts(context, files, sockets, fmt::format("/proc/{}/root", init.pid)),
        turn_parts{context, listener,           shared.core, lifecycle, signals,
                   memory,  process_accounting, slices,      busy_waits},
        for_handlers(processes, lifecycle, scheduler, signals, futexes, cpu_usage, memory, sockets, netlink,
                     files, proc, listener, shared.tracee_waiter, timekeeper, mounts) {
    context.shared_device = device_of(fmt::format("/proc/{}/root/grid/shared", init.pid));
    lifecycle.on_closed_files = [this] { mounts.expect_closed_files(); };
    sockets.shown_inode = [this](const InodeKey& real) {
      return (context.worker.settings.must_repeat() ? files.virtual_inode(real) : real).number;
    };
    turn_parts.note_crash = [this](Thread& thread, int signal) { note_crash(thread, signal, context.now()); };
    if (model.facts().has_storage()) {
      files.on_disk = std::make_unique<DiskFiles>(context, processes, files.inodes, shared.files.old_pages,
                                                  fmt::format("/proc/{}/root", init.pid));
      files.folder_changes.emplace(*files.on_disk, files.inodes);
      scheduler.awaits_disk = [this](Thread& thread) {
        return awaits_page_faults(thread, context, *files.on_disk);
      };
      scheduler.after_turn = [this](Thread& thread) {
        note_page_faults(thread, *files.on_disk, context.worker.settings.must_repeat());
      };
    }
    turn_parts.count_arguments = count_set_arguments;
    if (shared.core.shared_page)
      turn_parts.fast_path = &fast_path.emplace(context, processes, listener, shared.core);
  }

  HostContext context;
  SeccompListener listener;
  ProcessTable processes;
  ProcessAccounting process_accounting{context, processes};
  Timekeeper timekeeper{context, processes};
  CpuUsage cpu_usage{context, processes};
  Signals signals{context, processes, [this](const auto& killed) { lifecycle.reap(killed); }};
  MemoryLimit memory{context, processes, signals};
  HostSockets sockets;
  netlink::HostNetlink netlink{sockets};
  HostFiles files;
  nfs::Mounts mounts;
  ProcFs proc{context, processes, cpu_usage, memory, files, sockets};
  Futexes futexes{context};
  ProcessLifecycle lifecycle{context, {processes, signals, futexes, cpu_usage, process_accounting}};
  busywait::BusyWaits busy_waits{context, signals};
  Slices slices{context, processes, busy_waits.parked};
  std::optional<fast::FastPath> fast_path;
  TurnParts turn_parts;
  TracedTurns turns{turn_parts};
  Scheduler scheduler{context,
                      {processes, lifecycle, signals, memory, process_accounting, slices, busy_waits, turns,
                       [this](Call& call) { return dispatch(call, for_handlers); }}};
  HostParts for_handlers;
};

GuestHost::GuestHost(Interposer& interposer, HostModel& model, Transport& transport, Init init) {
  const pid_t pid = init.pid;
  parts_ = std::make_unique<Parts>(interposer, model, transport, std::move(init));
  parts_->scheduler.start(parts_->lifecycle.adopt_init(pid), interposer.worker.events.now());
}

GuestHost::~GuestHost() = default;

void GuestHost::expect(std::shared_ptr<ProcessTree> tree) { parts_->lifecycle.expect(std::move(tree)); }

void GuestHost::note_stdio(const InodeKey& pipe, bool is_line_buffered) {
  if (parts_->fast_path) parts_->fast_path->exclude_pipe(pipe.number);
  if (is_line_buffered) parts_->files.line_buffered.insert(pipe);
}

Fd GuestHost::borrow_from_init(int number) const { return parts_->processes.borrow_from_init(number); }

void GuestHost::wake_init() { parts_->scheduler.wake(*parts_->processes.find_thread(1)); }

void GuestHost::check_init() const { parts_->lifecycle.check_init(); }

void GuestHost::reboot() {
  parts_->timekeeper.reboot();
  parts_->context.net_settings = parts_->context.facts().net;
  parts_->netlink.reboot();
  parts_->cpu_usage.reboot();
  parts_->files.ipc_times = {};
  parts_->mounts.reboot();
}

void GuestHost::change_clock(std::optional<Duration> step, std::optional<double> drift) {
  if (drift) parts_->timekeeper.set_drift(*drift);
  if (step) parts_->timekeeper.step(*step);
}

bool GuestHost::serves(std::uint16_t port) const { return parts_->sockets.serves(port); }

void GuestHost::on_serving(std::function<void(std::uint16_t)> callback) {
  parts_->sockets.on_serving = std::move(callback);
}

void GuestHost::terminal_changed(const GuestFile& master) {
  parts_->signals.uses_terminals = true;
  await_terminal_delivery(parts_->context, parts_->signals, master);
}

void GuestHost::wake_affected() {
  parts_->scheduler.activity();
  parts_->scheduler.memory_changed();
  parts_->scheduler.settle();
}

std::vector<ThreadReport> GuestHost::describe(const ProcessTree& tree, std::size_t& stacks_left) const {
  return describe_threads(parts_->processes, tree, parts_->context.now(), stacks_left);
}

bool GuestHost::has_process(pid_t guest_pid) const { return parts_->processes.find(guest_pid) != nullptr; }

void GuestHost::write_core(pid_t guest_pid, const Fd& file) const {
  write_core_file(*parts_->processes.find(guest_pid), file);
}

void GuestHost::check_output(std::string_view bytes, const std::string& title) const {
  std::optional<ReplayLog>& log = parts_->context.log;
  if (log && !log->agrees(stable_hash(bytes)))
    log->report_difference(fmt::format("{} has printed something else: {:?}", title, bytes.substr(0, 200)));
}

void GuestHost::close_log() const {
  if (parts_->context.log) parts_->context.log->flush();
}

void GuestHost::end_at(Instant end) {
  parts_->scheduler.end_at(end);
  parts_->process_accounting.end_at(end);
}

void GuestHost::flush() const { parts_->process_accounting.flush(); }

const nfs::Server* GuestHost::file_server() const { return parts_->mounts.server(); }

Bytes GuestHost::read_from_others() const { return parts_->files.read_from_others; }

void GuestHost::log_calls(std::function<void(const std::string&)> sink) {
  parts_->turn_parts.log_call = [sink = std::move(sink)](const Call& call, const Outcome& outcome) {
    if (call.process().charged)
      sink(fmt::format("[{}] {}", call.thread().guest_tid, trace_text(call, outcome)));
  };
}

void GuestHost::kill(const ProcessTree& tree, int signal, Whom whom) {
  for (const auto& [pid, process] : parts_->processes.all()) {
    if (process->tree.get() == &tree && (whom == Whom::all || process->is_tree_root))
      parts_->signals.send(process, 0, signal);
  }
  wake_affected();
}

void GuestHost::crash() {
  for (const auto& [pid, process] : parts_->processes.all()) {
    if (process->tree) parts_->signals.send(process, 0, SIGKILL);
  }
  parts_->scheduler.settle();
  if (parts_->files.on_disk) parts_->files.on_disk->crash();
  parts_->mounts.crash();
}

bool GuestHost::awaits(const InodeKey& file) const {
  const auto is_it = [&](const auto& borrowed) { return InodeKey::of(borrowed->status()) == file; };
  const auto waits = [&](const auto& thread) {
    return thread->state == Thread::State::waiting && thread->call() &&
           std::ranges::any_of(thread->call()->files(), is_it);
  };
  return std::ranges::any_of(parts_->processes.all(), [&](const auto& entry) {
    return std::ranges::any_of(entry.second->threads, waits);
  });
}

Duration GuestHost::cpu_time(const Account& account) const {
  Duration time = account.cpu_time;
  for (const auto& [pid, process] : parts_->processes.all()) {
    if (process->tree && &process->account() == &account) time += process->cpu_time_now() - process->cpu_time;
  }
  return time;
}

}  // namespace vgrid
