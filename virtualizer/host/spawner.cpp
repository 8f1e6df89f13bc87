#include "virtualizer/host/spawner.h"

#include <fmt/format.h>
#include <poll.h>
#include <sched.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include <sstream>

#include <sys/socket.h>
#include "core/errors.h"
#include "interpose/syscalls/table.h"
#include "virtualizer/host/init/launch_request.h"
#include "virtualizer/host/setup/become_init.h"
#include "virtualizer/host/setup/interfaces.h"

namespace vgrid {
namespace {

/// Every id of this process's own namespace, mapped to itself.
std::string identity_map(const char* own_map) {
  std::istringstream ranges(read_file(own_map).value_or(""));
  std::string map;
  for (std::uint64_t first = 0, outside = 0, count = 0; ranges >> first >> outside >> count;) {
    map += fmt::format("{0} {0} {1}\n", first, count);
  }
  return map;
}

bool can_map_all_ids() { return geteuid() == 0 && identity_map("/proc/self/uid_map") != "0 0 1\n"; }

/// The other side's next message. Any but "ready" and a number says what went wrong there.
Message expect_ready(const Fd& socket) {
  auto message = receive_message(socket.get());
  if (!message) throw MachineError("the process that makes hosts has died");
  if (!message->text.starts_with("ready")) throw MachineError(message->text);
  return std::move(*message);
}

}  // namespace

Spawner::Spawner(const Experiment& experiment, const RunFolders& folders, const PinnedCore& core,
                 std::size_t workers)
    : core_(core), keeps_ids_(!can_map_all_ids()), view_(experiment, folders, keeps_ids_, workers) {
  FdPair channel = socket_pair(SOCK_SEQPACKET);
  pid_ = checked(fork(), "start a process");
  if (pid_ == 0) {
    channel.first = {};
    serve(experiment, channel.second.get());
  }
  channel.second = {};
  socket_ = std::move(channel.first);
  try {
    expect_ready(socket_);
    map_ids();
    send_message(socket_.get(), "go");
    expect_ready(socket_);
  } catch (const MachineError&) {
    end_all();
    throw;
  }
}

Spawner::~Spawner() { end_all(); }

void Spawner::map_ids() const {
  const std::string folder = fmt::format("/proc/{}/", pid_);
  if (keeps_ids_) write_file(folder + "setgroups", "deny");
  write_file(folder + "uid_map",
             keeps_ids_ ? fmt::format("0 {} 1", geteuid()) : identity_map("/proc/self/uid_map"));
  write_file(folder + "gid_map",
             keeps_ids_ ? fmt::format("0 {} 1", getegid()) : identity_map("/proc/self/gid_map"));
}

void Spawner::serve(const Experiment& experiment, int socket) {
  try {
    // Ctrl-C is for the worker alone. This process outlives it, to remove the hosts' files.
    setsid();
    signal(SIGCHLD, SIG_IGN);
    umask(022);
    checked(unshare(CLONE_NEWUSER | CLONE_NEWNS | CLONE_NEWNET),
            "make a user namespace (`vgrid doctor` says how to allow it)");
    send_message(socket, "ready");
    if (!receive_message(socket)) throw MachineError("the worker has gone");
    setup::keep_ipv6_off_new_interfaces();
    view_.prepare_run();
    const Fd program = setup::init_program();
    send_message(socket, "ready");

    std::map<FilterNeeds, Filter> filters;
    while (const auto request = receive_message(socket)) {
      const auto host = static_cast<HostId>(std::stoul(request->text));
      const HostSpec& spec = experiment.grid.spec_of(host);
      const bool has_storage = !spec.disks.empty() || !view_.file_systems_of(host).empty();
      const FilterNeeds needs{keeps_ids_, spec.memory.has_value(), has_storage, experiment.must_repeat()};
      const Filter& filter = filters.try_emplace(needs, traps(needs)).first->second;
      view_.prepare_host(host);
      constexpr long kFlags =
          CLONE_NEWPID | CLONE_NEWNS | CLONE_NEWUTS | CLONE_NEWIPC | CLONE_NEWCGROUP | SIGCHLD;
      const long pid = checked(syscall(SYS_clone, kFlags, 0, 0, 0, 0), "make a host's namespaces");
      if (pid == 0)
        setup::become_init(experiment, host, view_, filter, program.get(), request->fds.at(0).get());
      send_message(socket, fmt::format("ready {}", pid));
    }
  } catch (const std::exception& error) {
    send_message(socket, error.what());
    receive_message(socket);
  }
  // With SIGCHLD ignored, this returns once every init is gone.
  while (wait(nullptr) > 0 || errno == EINTR) {
  }
  view_.remove_disk_folder();
  _exit(0);
}

void Spawner::expect(const std::vector<HostId>& hosts) {
  constexpr std::size_t kFewestToShareOut = 8;
  if (hosts.size() < kFewestToShareOut) return;
  expected_.assign(hosts.begin(), hosts.end());
  core_.lend_spare_cores(pid_);
}

void Spawner::begin_host(HostId host) {
  if (pending_.contains(host)) return;
  FdPair control = socket_pair(SOCK_SEQPACKET);
  const int theirs = control.second.get();
  send_message(socket_.get(), std::to_string(index(host)), {&theirs, 1});
  pending_[host].control = std::move(control.first);
  unanswered_.push_back(host);
}

Spawner::PendingHost Spawner::await_host(HostId host) {
  constexpr std::size_t kMostPendingHosts = 8;
  std::erase(expected_, host);
  begin_host(host);
  for (; !expected_.empty() && pending_.size() < kMostPendingHosts; expected_.pop_front())
    begin_host(expected_.front());
  for (; pending_[host].pid == 0; unanswered_.pop_front())
    pending_[unanswered_.front()].pid = std::stoi(expect_ready(socket_).text.substr(std::size("ready")));
  PendingHost pending = std::move(pending_.extract(host).mapped());
  if (pending_.empty()) core_.pin(pid_);
  expect_ready(pending.control);
  return pending;
}

pid_t Spawner::make_view(HostId host) {
  PendingHost pending = await_host(host);
  views_.push_back(std::move(pending.control));
  return pending.pid;
}

GuestHost::Init Spawner::make_host(HostId host) {
  const auto [control, pid] = await_host(host);
  const Tracee init(pid);
  core_.pin(pid);
  init.seize();
  inits_.push_back(init.tid());
  const int ours = control.get();
  send_message(ours, "go", {&ours, 1});
  if (init.wait().kind != Stop::Kind::signal) {
    inits_.pop_back();
    expect_ready(control);
  }
  Fd listener = borrow_fd(open_pidfd(init.tid()).get(), setup::kListener);
  if (!listener) throw_errno("take a host's seccomp listener");
  return {init.tid(), std::move(listener)};
}

void Spawner::check() const {
  if (poll_now(socket_.get(), 0) & POLLHUP) throw MachineError("the process that makes hosts has died");
  view_.check_room(pid_);
}

// The death of its init kills a host's every process, and each stays until its tracer has reaped it.
void Spawner::end_all() {
  if (std::exchange(pid_, 0) == 0) return;
  for (const pid_t init : inits_) {
    // An init that has died by itself has been reaped, and its id may be another process's by now.
    if (siginfo_t ignored{}; waitid(P_PID, init, &ignored, WEXITED | WNOHANG | WNOWAIT | __WALL) == 0)
      kill(init, SIGKILL);
  }
  pending_.clear();
  views_.clear();
  socket_ = {};
  while (waitpid(-1, nullptr, __WALL) > 0 || errno == EINTR) {
  }
  // In case the spawner was killed.
  view_.remove_disk_folder();
}

}  // namespace vgrid
