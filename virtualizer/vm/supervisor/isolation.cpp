#include "virtualizer/vm/supervisor/isolation.h"

#include <fcntl.h>
#include <fmt/format.h>
#include <sched.h>
#include <sys/mount.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include "core/errors.h"
#include "core/fd.h"
#include "virtualizer/host/setup/interfaces.h"
#include "virtualizer/host/setup/mounts.h"

// libvirt sets QEMU's groups to root's, which an ordinary user's namespace forbids. Here they stay as they
// are.
extern "C" int setgroups(std::size_t, const gid_t*) noexcept { return 0; }

namespace vgrid::vm {
namespace {

/// Returns in the child. The parent reaps orphans too, as libvirt waits for each QEMU to be gone.
void go_on_in_child() {
  prctl(PR_SET_PDEATHSIG, SIGKILL);
  const pid_t child = checked(fork(), "start a process");
  if (child == 0) return;
  close(0);
  while (wait(nullptr) != child) {
  }
  _exit(0);
}

// libvirt looks its usual account up before it reads that it is to use another.
void add_account(const char* file, const char* line) {
  const std::filesystem::path copy = kScratch / std::filesystem::path(file).filename();
  write_file(copy, read_file(file).value_or("") + line);
  setup::bind(copy, file);
}

}  // namespace

void isolate(pid_t spawner) {
  const Fd users(checked(open(fmt::format("/proc/{}/ns/user", spawner).c_str(), O_RDONLY | O_CLOEXEC),
                         "find the run's user namespace"));
  checked(setns(users.get(), CLONE_NEWUSER), "join the run's user namespace");
  checked(unshare(CLONE_NEWNS | CLONE_NEWNET | CLONE_NEWPID | CLONE_NEWIPC),
          "make namespaces for virtual machines");
  go_on_in_child();
  go_on_in_child();

  constexpr unsigned long kInert = MS_NOSUID | MS_NODEV | MS_NOEXEC;
  checked(mount(nullptr, "/", nullptr, MS_REC | MS_PRIVATE, nullptr), "make the mounts private");
  setup::mount_new("proc", "/proc", kInert);
  setup::mount_new("sysfs", "/sys", kInert | MS_RDONLY);
  // libvirt keeps some state here whatever its root is. The machine's daemons are out of reach too.
  setup::mount_new("tmpfs", "/run", 0, "mode=755");
  setup::make_folder(kScratch);
  add_account("/etc/passwd", "libvirt-qemu:x:0:0::/:/bin/false\n");
  add_account("/etc/group", "libvirt-qemu:x:0:\n");
  setup::keep_ipv6_off_new_interfaces();
  clearenv();
  setenv("PATH", "/usr/sbin:/usr/bin:/sbin:/bin", 1);
  for (const char* name : {"HOME", "OVS_RUNDIR", "OVS_LOGDIR", "OVS_DBDIR", "OVS_SYSCONFDIR"})
    setenv(name, kScratch.c_str(), 1);
}

}  // namespace vgrid::vm
