#include "interpose/host/thread_report.h"

#include <algorithm>
#include <cstring>

#include <fmt/format.h>

#include "interpose/host/held_registers.h"
#include "interpose/trace/stack_reader.h"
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
  if (thread.also == Wait::Also::file_server) text += " for a file server";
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

// Where a polling library happens to stand says nothing, and would keep like threads apart. So such a stack
// begins at the function that the program has called.
std::vector<std::string> stack_of(Thread& thread, StackReader& reader) {
  const auto registers = held_registers(thread);
  const std::vector<StackReader::Frame> frames =
      registers ? reader.read(*registers) : std::vector<StackReader::Frame>();
  auto frame = frames.begin();
  if (const auto caller = std::ranges::find_if(frames, &StackReader::Frame::is_in_program);
      thread.state == Thread::State::spinning && caller != frames.begin() && caller != frames.end())
    frame = caller - 1;
  std::vector<std::string> stack;
  for (; frame != frames.end() && (stack.empty() || !stack.back().starts_with("main (")); ++frame)
    stack.push_back(frame->text);
  return stack;
}

ThreadReport report_on(const Thread& thread, const std::string& doing, ThreadReport::Kind kind) {
  const std::string program = thread.process->program();
  return {.text = fmt::format("{} ({} {}) {}", program, thread.is_leader() ? "pid" : "thread",
                              thread.guest_tid, doing),
          .kind = kind,
          .program = program,
          .has_client = thread.process->client.has_value()};
}

}  // namespace

std::vector<ThreadReport> describe_threads(const ProcessTable& processes, const ProcessTree& tree,
                                           Instant now, std::size_t& stacks_left) {
  using Kind = ThreadReport::Kind;
  std::vector<ThreadReport> reports;
  for (const auto& [pid, process] : processes.all()) {
    if (process->tree.get() != &tree) continue;
    std::optional<StackReader> reader;
    for (const auto& thread : process->threads) {
      if (thread->state == Thread::State::gone) continue;
      const bool stands_out = thread->is_leader() && !process->has_had_children;
      ThreadReport& report = reports.emplace_back(report_on(*thread, describe_thread(*thread, now),
                                                            thread->spin ? Kind::spinning
                                                            : stands_out ? Kind::main_thread
                                                                         : Kind::other));
      if (stacks_left == 0) continue;
      --stacks_left;
      report.stack = stack_of(*thread, reader ? *reader : reader.emplace(thread->tracee.tid()));
    }
  }
  return reports;
}

void note_crash(Thread& thread, int signal, Instant now) {
  // A test suite may crash on purpose, thousands of times.
  constexpr int kMostCrashes = 8;
  const ThreadStatus status = thread.tracee.status();
  ProcessTree* tree = thread.process->tree.get();
  if (!tree || ((status.caught | status.ignored) & signal_bit(signal)) ||
      (++tree->crashes > kMostCrashes && !thread.process->is_tree_root))
    return;
  tree->crash =
      report_on(thread, fmt::format("was killed by SIG{} at {:.6f} s", sigabbrev_np(signal), to_seconds(now)),
                ThreadReport::Kind::crashed);
  StackReader reader(thread.tracee.tid());
  tree->crash->stack = stack_of(thread, reader);
}

}  // namespace vgrid
