#include "interpose/chronicle.h"

#include <fcntl.h>
#include <fmt/format.h>
#include <sys/syscall.h>

#include <algorithm>
#include <set>

#include "core/subprocess.h"
#include "core/text.h"
#include "interpose/files/guest_path.h"
#include "interpose/guest_host.h"

namespace vgrid {
namespace {

constexpr std::size_t kLongestCommand = 300;

std::string command_line(const GuestMemory& memory, const GuestSpan& arguments) {
  std::string words(std::min(arguments.size, kLongestCommand), ' ');
  memory.read_some(arguments.start, words);
  std::ranges::replace(words, '\0', ' ');
  return std::string(trimmed(words));
}

// What an epoll holds is slow to find out, so a process that has Internet sockets is taken to have them
// there.
bool is_for_network(const Call& call, const Process& process) {
  return std::ranges::any_of(call.files(), [&](const auto& entry) {
    const GuestFile& file = entry.second;
    if (file.stand_in) return file.stand_in->is_on_network();
    const bool may_be_epoll = call.number() == SYS_epoll_wait || call.number() == SYS_epoll_pwait ||
                              call.number() == SYS_epoll_pwait2 || call.thread().spin;
    return may_be_epoll && process.has_sockets && file.is_anonymous();
  });
}

}  // namespace

bool Chronicle::is_on() const { return host_.worker.settings.detail > 0; }

Instant Chronicle::moment() const { return std::min(host_.now(), end_); }

void Chronicle::began(Process& child, const Process& parent) {
  child.number = processes_++;
  if (parent.lineage) child.parent_number = parent.number;
  if (!is_on()) return;
  child.activity.emplace(host_.now(), host_.worker.settings.detail);
  if (!child.lineage->activity) child.lineage->activity = child.activity;
}

void Chronicle::pass_to(Thread& thread, std::optional<InstanceId> client) {
  Process& process = *thread.process;
  if (client == process.client) return;
  note(thread, Doing::nothing);
  process.client = client;
  if (is_on() && !process.account().activity)
    process.account().activity.emplace(host_.now(), host_.worker.settings.detail);
}

void Chronicle::executed(Thread& thread, const NewProgram& program) {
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

void Chronicle::ended(const Process& process, int wait_status) {
  if (!process.activity || host_.worker.is_stopping) return;
  ProcessRecord record = record_of(process);
  record.end = host_.now();
  record.exit = shell_status(wait_status);
  host_.worker.recorder.measured(std::move(record));
  if (process.lineage->alive == 0) hand_in(*process.lineage);
}

void Chronicle::note(Thread& thread, Doing doing) {
  Process& process = *thread.process;
  if (!process.activity) return;
  const bool computes = doing == Doing::computing && thread.work;
  const Activity::State before =
      std::exchange(thread.activity, {doing, computes ? thread.work->counter() : nullptr});
  process.activity->change(before, thread.activity, moment());
  process.account().activity->change(before, thread.activity, moment());
}

// A loop that polls the network does no work, though it keeps its core.
void Chronicle::note_wait(Thread& thread) {
  if (!thread.process->activity) return;
  const Call* call = thread.borrower();
  if (thread.also == Wait::Also::disk) {
    note(thread, Doing::disk);
  } else if (call && is_for_network(*call, *thread.process)) {
    note(thread, Doing::network);
  } else {
    note(thread, thread.work ? Doing::computing : Doing::nothing);
  }
}

ConnectionRecord Chronicle::begin_connection(const Process& process, const Ends& ends, bool outgoing) {
  return {host_.facts().id, connections_++, process.number, process.instance(), ends, outgoing, host_.now()};
}

ProcessRecord Chronicle::record_of(const Process& process) const {
  return {.host = host_.facts().id,
          .number = process.number,
          .parent = process.parent_number,
          .instance = process.instance(),
          .pid = process.guest_pid,
          .command = process.command,
          .program = process.program_hash,
          .start = process.started,
          .cpu_time = host_.scheduler.cpu_time(process),
          .activity = process.activity->spans(moment())};
}

void Chronicle::hand_in(const Lineage& lineage) const {
  host_.worker.recorder.measured(
      InstanceRecord{lineage.instance, lineage.instance, lineage.activity->spans(moment())});
  for (const auto& [job, account] : lineage.for_jobs)
    host_.worker.recorder.measured(InstanceRecord{job, lineage.instance, account.activity->spans(moment())});
}

void Chronicle::hand_in() const {
  std::set<const Lineage*> done;
  for (const auto& [pid, process] : host_.processes.all()) {
    if (!process->activity) continue;
    host_.worker.recorder.measured(record_of(*process));
    if (done.insert(process->lineage.get()).second) hand_in(*process->lineage);
  }
}

}  // namespace vgrid
