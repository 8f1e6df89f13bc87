#include "interpose/syscalls/other_threads.h"

#include <fmt/format.h>
#include <unistd.h>

#include <filesystem>
#include <sstream>

#include "interpose/task/host_context.h"

namespace vgrid {
namespace {

std::string real_status(const Thread& thread) {
  return read_file(fmt::format("/proc/{}/status", thread.tracee.tid())).value_or("");
}

/// What follows the name on one line of /proc/PID/status.
std::istringstream status_values(const std::string& status, std::string_view name) {
  const std::string label = fmt::format("\n{}:", name);
  const std::size_t found = status.find(label);
  if (found == std::string::npos) return {};
  const std::size_t start = found + label.size();
  return std::istringstream(status.substr(start, status.find('\n', start) - start));
}

/// Lines such as NSpid have an id for each PID namespace, the thread's own last.
pid_t innermost_id(const Thread& thread, std::string_view name) {
  std::istringstream values = status_values(real_status(thread), name);
  pid_t last = 0;
  for (pid_t id = 0; values >> id;) last = id;
  return last;
}

std::filesystem::path pid_namespace_of(const Process& process) {
  std::error_code ignored;
  return std::filesystem::read_symlink(fmt::format("/proc/{}/ns/pid", process.pid), ignored);
}

bool share_ids(const Process& first, const Process& second) {
  return first.is_nested == second.is_nested &&
         (!first.is_nested || pid_namespace_of(first) == pid_namespace_of(second));
}

}  // namespace

Thread& thread_named(const Call& call, ProcessTable& processes, pid_t id) {
  if (id == 0) return call.thread();
  if (!call.process().is_nested) {
    if (Thread* thread = processes.find_thread(id)) return *thread;
    throw CallError{ESRCH};
  }
  for (const auto& [pid, process] : processes.all()) {
    if (!share_ids(call.process(), *process)) continue;
    for (const auto& thread : process->threads) {
      if (innermost_id(*thread, "NSpid") == id) return *thread;
    }
  }
  throw CallError{ESRCH};
}

std::vector<Thread*> threads_of_group(const Call& call, ProcessTable& processes, pid_t id) {
  std::vector<Thread*> threads;
  for (const auto& [pid, process] : processes.all()) {
    const bool is_member = id == 0 ? getpgid(process->pid) == getpgid(call.process().pid)
                                   : share_ids(call.process(), *process) &&
                                         innermost_id(*process->threads.front(), "NSpgid") == id;
    if (!is_member) continue;
    for (const auto& thread : process->threads) threads.push_back(thread.get());
  }
  return threads;
}

Identity Identity::of(const Call& call, const Thread& thread) {
  if (call.host().worker.settings.keeps_ids) {
    const Credentials& kept = thread.credentials;
    return {kept.user, kept.group, kept.privileged() ? UINT64_MAX : 0};
  }
  const std::string status = real_status(thread);
  Identity identity;
  status_values(status, "Uid") >> identity.user.real >> identity.user.effective >> identity.user.saved;
  status_values(status, "Gid") >> identity.group.real >> identity.group.effective >> identity.group.saved;
  status_values(status, "CapEff") >> std::hex >> identity.capabilities;
  return identity;
}

}  // namespace vgrid
