#include "interpose/task/process_accounting.h"

#include <fcntl.h>
#include <fmt/format.h>
#include <sys/syscall.h>

#include <algorithm>
#include <set>

#include "core/subprocess.h"
#include "core/text.h"
#include "interpose/task/guest_path.h"

namespace vgrid {
namespace {

constexpr std::size_t kLongestCommand = 300;

std::string command_line(const GuestMemory& memory, const GuestSpan& arguments) {
  std::string words(std::min(arguments.size, kLongestCommand), ' ');
  memory.read_some(arguments.start, words);
  std::ranges::replace(words, '\0', ' ');
  return std::string(trimmed(words));
}

// What an epoll holds is slow to find out, so a process that has Internet sockets is taken to have them in
// its epolls.
bool is_for_network(const Call& call, const Process& process) {
  return std::ranges::any_of(call.files(), [&](const auto& borrowed) {
    const GuestFile& file = *borrowed;
    if (file.stand_in) return file.stand_in->is_on_network();
    const bool may_be_epoll = call.number() == SYS_epoll_wait || call.number() == SYS_epoll_pwait ||
                              call.number() == SYS_epoll_pwait2 || call.thread().spin;
    return may_be_epoll && process.has_sockets && file.is_anonymous();
  });
}

}  // namespace

bool ProcessAccounting::is_on() const { return host_.worker.settings.detail > 0; }

Instant ProcessAccounting::moment() const { return std::min(host_.now(), end_); }

void ProcessAccounting::began(Process& child, const Process& parent) {
  child.number = next_process_++;
  if (parent.tree) child.parent_number = parent.number;
  if (!is_on() || child.tree->is_unaccounted) return;
  child.activity.emplace(host_.now(), host_.worker.settings.detail);
  if (!child.tree->activity) child.tree->activity = child.activity;
}

void ProcessAccounting::pass_to(Thread& thread, std::optional<InstanceId> client) {
  Process& process = *thread.process;
  if (client == process.client) return;
  note(thread, Doing::nothing);
  process.client = client;
  if (is_on() && !process.account().activity)
    process.account().activity.emplace(host_.now(), host_.worker.settings.detail);
}

void ProcessAccounting::executed(Thread& thread, const NewProgram& program) {
  Process& process = *thread.process;
  if (!process.activity) return;
  const GuestMemory memory = thread.tracee.memory();
  process.command = command_line(memory, program.arguments);
  Programs& programs = host_.worker.programs;
  const std::string running = fmt::format("/proc/{}/exe", process.pid);
  process.program_hash = programs.identify(running);
  // A script's path is among its interpreter's arguments, and never the first.
  const std::string path = memory.read_path(program.path);
  if (process.command.find(" " + path.substr(0, kLongestCommand / 2)) == std::string::npos) return;
  Call looker(host_, thread, Request());
  if (const auto script = GuestPath(looker, AT_FDCWD, path).find(true))
    process.program_hash = programs.identify(fmt::format("/proc/self/fd/{}", script->fd.get()));
}

void ProcessAccounting::ended(const Process& process, int wait_status) {
  if (!process.activity || host_.worker.is_stopping) return;
  ProcessRecord record = record_of(process);
  record.end = host_.now();
  record.exit = shell_status(wait_status);
  host_.worker.recorder.measured(std::move(record));
  if (process.tree->alive == 0) flush(*process.tree);
}

void ProcessAccounting::note(Thread& thread, Doing doing) {
  Process& process = *thread.process;
  if (!process.activity) return;
  const bool computes = doing == Doing::computing && thread.work;
  const Activity::State before =
      std::exchange(thread.activity, {doing, computes ? thread.work->counter() : nullptr});
  process.activity->change(before, thread.activity, moment());
  process.account().activity->change(before, thread.activity, moment());
}

// A loop that polls the network does no work, though it keeps its core.
void ProcessAccounting::note_wait(Thread& thread) {
  if (!thread.process->activity) return;
  const Call* call = thread.borrower();
  if (thread.also == Wait::Also::disk || thread.also == Wait::Also::file_server) {
    note(thread, Doing::disk);
  } else if (call && is_for_network(*call, *thread.process)) {
    note(thread, Doing::network);
  } else {
    note(thread, thread.work ? Doing::computing : Doing::nothing);
  }
}

ConnectionRecord ProcessAccounting::begin_connection(const Process& process, const FourTuple& ends,
                                                     bool outgoing) {
  return {host_.facts().id, next_connection_++, process.number, process.instance(), ends,
          outgoing,         host_.now()};
}

ProcessRecord ProcessAccounting::record_of(const Process& process) const {
  return {.host = host_.facts().id,
          .number = process.number,
          .parent = process.parent_number,
          .instance = process.instance(),
          .pid = process.guest_pid,
          .command = process.command,
          .program = process.program_hash,
          .start = process.started,
          .cpu_time = process.cpu_time_now(),
          .activity = process.activity->spans(moment())};
}

void ProcessAccounting::flush(const ProcessTree& tree) const {
  host_.worker.recorder.measured(
      InstanceRecord{tree.instance, tree.instance, tree.activity->spans(moment())});
  for (const auto& [job, account] : tree.for_jobs)
    host_.worker.recorder.measured(InstanceRecord{job, tree.instance, account.activity->spans(moment())});
}

void ProcessAccounting::flush() const {
  std::set<const ProcessTree*> done;
  for (const auto& [pid, process] : processes_.all()) {
    if (!process->activity) continue;
    host_.worker.recorder.measured(record_of(*process));
    if (done.insert(process->tree.get()).second) flush(*process->tree);
  }
}

}  // namespace vgrid
