#include "interpose/host/thread_report.h"

#include <fmt/format.h>

#include "interpose/trace/syscall_name.h"

namespace vgrid {
namespace {

std::string describe_files(const Call& call) {
  std::vector<std::string> files;
  for (const auto& file : call.files()) files.push_back(file->describe());
  if (files.size() > 4) {
    files[3] = fmt::format("{} more", files.size() - 3);
    files.resize(4);
  }
  return files.empty() ? "" : fmt::format(" on {}", fmt::join(files, ", "));
}

std::string describe_wait(const Thread& thread, Instant now) {
  if (!thread.call()) return "is blocked in the kernel";
  const Call& call = *thread.call();
  std::string text = "waits in " + call_name(call.number()) + describe_files(call);
  if (thread.also == Wait::Also::child) text += " for a child";
  if (thread.also == Wait::Also::disk) text += " for the disk";
  if (call.deadline() != kNever && call.deadline() >= now)
    text += fmt::format(" for another {:g} s", to_seconds(call.deadline() - now));
  return text;
}

std::string describe_thread(const Thread& thread, Instant now) {
  switch (thread.state) {
    case Thread::State::waiting:
      return describe_wait(thread, now);
    case Thread::State::spinning:
      return thread.spin->wait.files.empty() ? "spins until its memory changes"
                                             : "polls in a loop" + describe_files(*thread.spin->borrower);
    case Thread::State::suspended:
      return "is stopped until SIGCONT";
    case Thread::State::vforking:
      return "waits in vfork for its child";
    default:
      return "is running";
  }
}

}  // namespace

std::vector<std::string> describe_threads(const ProcessTable& processes, const ProcessTree& tree,
                                          Instant now) {
  std::vector<std::string> lines;
  for (const auto& [pid, process] : processes.all()) {
    if (process->tree.get() != &tree) continue;
    const std::string program = process->program();
    for (const auto& thread : process->threads) {
      if (thread->state == Thread::State::gone) continue;
      lines.push_back(fmt::format("{} ({} {}) {}", program, thread->is_leader() ? "pid" : "thread",
                                  thread->guest_tid, describe_thread(*thread, now)));
    }
  }
  return lines;
}

}  // namespace vgrid
