#include "cli/diagnosis.h"

#include <asm/prctl.h>
#include <fcntl.h>
#include <fmt/format.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <sched.h>
#include <sys/mount.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <sys/utsname.h>
#include <sys/wait.h>
#include <unistd.h>

#include "coordinator/cluster/launch.h"
#include "coordinator/run/run.h"
#include "core/errors.h"
#include "core/kernel_version.h"
#include "core/null_recorder.h"
#include "grid/load.h"
#include "interpose/syscalls/table.h"
#include "interpose/trace/slice_alarm.h"
#include "virtualizer/vm/requirements.h"

namespace vgrid {
namespace {

bool succeeds_in_child(bool (*trial)()) {
  const pid_t child = checked(fork(), "start a process");
  if (child == 0) _exit(trial() ? 0 : 1);
  int status = 1;
  waitpid(child, &status, 0);
  return status == 0;
}

bool makes_user_namespace() { return unshare(CLONE_NEWUSER) == 0; }

// Ubuntu lets anyone make a user namespace, but gives no capabilities in it.
bool has_power_in_user_namespace() {
  const std::string map = fmt::format("0 {} 1", geteuid());
  if (unshare(CLONE_NEWUSER) < 0) return false;
  const Fd file(open("/proc/self/uid_map", O_WRONLY | O_CLOEXEC));
  return write(file.get(), map.data(), map.size()) > 0 && unshare(CLONE_NEWNS) == 0 &&
         mount(nullptr, "/", nullptr, MS_REC | MS_PRIVATE, nullptr) == 0;
}

Finding try_user_namespaces() {
  const std::string subject =
      fmt::format("user namespaces, for {}", geteuid() == 0 ? "root" : "an ordinary user");
  if (!succeeds_in_child(makes_user_namespace)) {
    return {
        subject, false, true,
        "Set user.max_user_namespaces above 0 and, where it exists, kernel.unprivileged_userns_clone to 1."};
  }
  return {subject, succeeds_in_child(has_power_in_user_namespace), true,
          "One can be made, but nothing may be done in it. On Ubuntu, set "
          "kernel.apparmor_restrict_unprivileged_userns to 0, or give vgrid an AppArmor profile that allows "
          "userns."};
}

// A process can have only one listener among all its filters.
bool may_listen_to_seccomp() {
  sock_filter allow BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW);
  const sock_fprog program{1, &allow};
  return prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) == 0 &&
         (syscall(SYS_seccomp, SECCOMP_SET_MODE_FILTER, SECCOMP_FILTER_FLAG_NEW_LISTENER, &program) >= 0 ||
          errno != EBUSY);
}

Finding try_a_run() {
  const Experiment experiment = parse_experiment(
      "{vgrid: 1, sites: {a: {hosts: h}}, jobs: {nap: {hosts: h, run: sleep 3600}}}", "/usr/doctor.yaml");
  NullRecorder recorder;
  const RunReport report = run_experiment(experiment, recorder, {});
  return {"a trial run: namespaces, overlays, veth, seccomp notification and ptrace",
          report.status == RunReport::Status::ok && report.end >= Instant(1h), true,
          report.reason +
              ". Load the modules overlay and veth, and keep kernel.yama.ptrace_scope at 0 or 1. "
              "A container must be privileged."};
}

// Inside a virtual machine, /dev/kvm may open and make guests that never run.
std::optional<std::string> trouble_booting_with_kvm() {
  if (auto trouble = vm::trouble_with_kvm()) return trouble;
  FdPair channel = socket_pair(SOCK_SEQPACKET);
  // In a process of its own, as ns-3 serves only one run.
  const pid_t child = checked(fork(), "start a process");
  if (child == 0) {
    NullRecorder recorder;
    const Experiment experiment = parse_experiment(
        "{vgrid: 1, sites: {a: {hosts: {h: {kind: vm, vm: {accel: kvm}}}}}, jobs: {j: {hosts: h, run: ':'}}}",
        "/usr/doctor.yaml");
    const RunReport report = run_experiment(experiment, recorder, {});
    if (report.status != RunReport::Status::ok) send_message(channel.second.get(), report.reason);
    _exit(0);
  }
  channel.second = {};
  const auto failure = receive_message(channel.first.get());
  waitpid(child, nullptr, 0);
  return failure ? std::optional(failure->text) : std::nullopt;
}

Finding optional_unless(const std::string& what, const std::optional<std::string>& trouble) {
  return {what, !trouble, false, trouble.value_or("")};
}

}  // namespace

std::vector<Finding> diagnose_machine() {
  utsname system{};
  uname(&system);
  const auto version = KernelVersion::of(
      system.release,
      fmt::format("{} {}", system.version, read_file("/proc/version_signature").value_or("")));
  const auto since = [&](int minor) { return version >= KernelVersion{6, minor}; };
  const std::optional<std::string> with_kvm = trouble_booting_with_kvm();
  rlimit descriptors{};
  getrlimit(RLIMIT_NOFILE, &descriptors);
  return {
      {fmt::format("Linux 6.1 or later (this is {})", system.release), since(1), true,
       "Boot a newer kernel."},
      try_user_namespaces(),
      {"no other seccomp listener", succeeds_in_child(may_listen_to_seccomp), true,
       "vgrid was started under a supervisor that intercepts system calls, as some containers and WSL have. "
       "Run it "
       "outside that."},
      try_a_run(),
      {"no lost replies to held calls (Linux 6.1.156, 6.6.112, 6.12.53 or 6.17.3)",
       !version.can_lose_replies(), false,
       "If a signal comes just as vgrid answers a call, the guest may repeat the call. Update the kernel."},
      {fmt::format("descriptors for a large grid (the hard limit is {})", descriptors.rlim_max),
       descriptors.rlim_max >= 16384, false,
       "A running host takes about 10, and each socket 1 or 2. Raise nofile in /etc/security/limits.conf."},
      {"Open MPI, for several workers", cluster::has_mpirun(), false, "Install the package openmpi-bin."},
      optional_unless("QEMU, libvirt, Open vSwitch and a kernel, for virtual machines",
                      vm::missing_packages(true, true)),
      optional_unless("/dev/net/tun, for virtual machines", vm::trouble_with_tun()),
      optional_unless("KVM boots a virtual machine, for `accel: kvm`", with_kvm),
      {"trapping cpuid", succeeds_in_child([] { return syscall(SYS_arch_prctl, ARCH_SET_CPUID, 0) == 0; }),
       false,
       "This processor cannot hide RDRAND, so a program that uses it does not repeat under `cpu: fixed`."},
      {"renaming and remaking folders in /etc and /usr, in memory (Linux 6.6)", since(6), false,
       "Hosts keep their changes to those folders on the machine's disk, and so start more slowly."},
      {"processes whose main thread exits first (Linux 6.9)", since(9), false,
       "Such a program ends the run with exit status 3."},
      {"perf events, which end a slice on time", SliceAlarm().set(0, 1h), false,
       "On a busy machine, a thread that computes may see another's write a few milliseconds late. "
       "Set kernel.perf_event_paranoid to 2."},
      {"short slices for the worker (Linux 6.12)", since(12), false,
       "Threads that compute side by side may see each other's writes a few milliseconds late."},
  };
}

std::string describe_calls() { return support_page(); }

}  // namespace vgrid
