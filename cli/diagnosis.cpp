#include "cli/diagnosis.h"

#include <asm/prctl.h>
#include <fmt/format.h>
#include <sched.h>
#include <sys/resource.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <sys/utsname.h>
#include <sys/wait.h>
#include <unistd.h>

#include "coordinator/cluster/launch.h"
#include "coordinator/run/run.h"
#include "core/errors.h"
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
  char* rest = nullptr;
  const long major = std::strtol(system.release, &rest, 10);
  const std::pair<long, long> version(major, std::strtol(rest + 1, nullptr, 10));
  const auto since = [&](long minor) { return version >= std::pair(6L, minor); };
  const std::optional<std::string> with_kvm = trouble_booting_with_kvm();
  rlimit descriptors{};
  getrlimit(RLIMIT_NOFILE, &descriptors);
  return {
      {fmt::format("Linux 6.1 or later (this is {})", system.release), since(1), true,
       "Boot a newer kernel."},
      {fmt::format("user namespaces, for {}", geteuid() == 0 ? "root" : "an ordinary user"),
       succeeds_in_child([] { return unshare(CLONE_NEWUSER) == 0; }), true,
       "Set user.max_user_namespaces above 0 and, where they exist, kernel.unprivileged_userns_clone to 1 "
       "and "
       "kernel.apparmor_restrict_unprivileged_userns to 0."},
      try_a_run(),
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
      {"removing and remaking the machine's folders on a host (Linux 6.6)", since(6), false,
       "A guest cannot make a folder again after it has removed the machine's one of that name."},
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
