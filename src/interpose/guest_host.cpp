#include "interpose/guest_host.h"

#include <fmt/format.h>

#include "core/errors.h"
#include "interpose/calls/table.h"

namespace vgrid {
namespace {

dev_t device_of(const std::string& path) {
  struct stat status {};
  checked(stat(path.c_str(), &status), "look at " + path);
  return status.st_dev;
}

std::string describe_files(const Call& call) {
  std::vector<std::string> files;
  for (const auto& [number, file] : call.files()) files.push_back(file.describe());
  if (files.size() > 4) {
    files[3] = fmt::format("{} more", files.size() - 3);
    files.resize(4);
  }
  return files.empty() ? "" : fmt::format(" on {}", fmt::join(files, ", "));
}

std::string describe_wait(const Thread& thread, Instant now) {
  if (!thread.call) return "is blocked in the kernel";
  const Call& call = *thread.call;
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

GuestHost::GuestHost(Worker& shared, HostModel& host_model, Transport& transport, Init init)
    : worker(shared),
      model(host_model),
      door(std::move(init.listener)),
      interface_socket(init.interface_socket),
      clocks(shared.settings.start),
      random(shared.settings.seed, "guests of " + facts().name),
      sockets(*this, transport),
      proc_device(device_of(fmt::format("/proc/{}/root/proc", init.pid))) {
  scheduler.start(processes.adopt_init(init.pid), now());
}

void GuestHost::kill(const Lineage& lineage, int signal, Whom whom) {
  for (const auto& [pid, process] : processes.all()) {
    if (process->lineage.get() == &lineage && (whom == Whom::all || process->first_of_lineage))
      signals.send(process, 0, signal);
  }
  scheduler.activity();
  scheduler.settle();
}

void GuestHost::kill_all() {
  for (const auto& [pid, process] : processes.all()) {
    if (process->lineage) signals.send(process, 0, SIGKILL);
  }
  scheduler.settle();
}

void GuestHost::warn(const Process& process, const std::string& text) const {
  const std::string program = process.program();
  if (worker.warned.emplace(text, program).second)
    worker.recorder.warn(fmt::format("{} on {}: {}", program, facts().name, text));
}

Fd GuestHost::borrow_from_init(int number) const {
  Fd copy = processes.find(1)->borrow(number);
  if (!copy) throw_errno("reach the init process of " + facts().name);
  return copy;
}

bool GuestHost::awaits(const InodeKey& file) const {
  const auto is_it = [&](const auto& entry) { return InodeKey::of(entry.second.status()) == file; };
  const auto waits = [&](const auto& thread) {
    return thread->state == Thread::State::waiting && thread->call &&
           std::ranges::any_of(thread->call->files(), is_it);
  };
  return std::ranges::any_of(
      processes.all(), [&](const auto& entry) { return std::ranges::any_of(entry.second->threads, waits); });
}

Duration GuestHost::cpu_time(const Account& account) const {
  Duration time = account.cpu_time;
  for (const auto& [pid, process] : processes.all()) {
    if (process->lineage && &process->account() == &account)
      time += scheduler.cpu_time(*process) - process->cpu_time;
  }
  return time;
}

std::vector<std::string> GuestHost::describe(const Lineage& lineage) const {
  std::vector<std::string> lines;
  for (const auto& [pid, process] : processes.all()) {
    if (process->lineage.get() != &lineage) continue;
    const std::string program = process->program();
    for (const auto& thread : process->threads) {
      if (thread->state == Thread::State::gone) continue;
      lines.push_back(fmt::format("{} ({} {}) {}", program, thread->is_leader() ? "pid" : "thread",
                                  thread->guest_tid, describe_thread(*thread, now())));
    }
  }
  return lines;
}

}  // namespace vgrid
