#include "interpose/syscalls/table.h"

#include <sched.h>
#include <sys/mman.h>

#include "interpose/syscalls/handlers.h"
#include "interpose/task/host_context.h"
#include "interpose/task/thread.h"
#include "interpose/trace/syscall_name.h"

namespace vgrid {
namespace {

/// For calls that only have to take effect at their own time.
Outcome pass(Call&) { return Outcome::pass(); }

std::vector<Trap::Condition> with_flag(unsigned argument, int flag) {
  return {{argument, flag, static_cast<std::uint32_t>(flag)}};
}

Outcome show_machine(Call& call) {
  call.host().worker.recorder.not_repeatable("a guest called " + call_name(call.number()) +
                                             ", which shows the machine");
  return Outcome::pass();
}

constexpr const char* kShowsMachine = "Makes the run not repeatable.";

Outcome missing(Call&) { return Outcome::fail(ENOSYS); }

Outcome report_missing(Call& call) {
  call.host().warn(call.process(),
                   call_name(call.number()) + " is not supported; it fails as on a kernel without it");
  return missing(call);
}

}  // namespace

std::span<const CallSpec> call_table() {
  using enum CallSpec::Support;
  using enum CallSpec::Scope;
  static const std::vector<CallSpec> table{
      {"clock_gettime", "cx", calls::clock_gettime, answered, "Coarse clocks are exact."},
      {"clock_getres", "cx", calls::clock_getres, answered},
      {"gettimeofday", "xx", calls::gettimeofday, answered},
      {"time", "x", calls::time, answered},
      {"adjtimex", "x", calls::adjust_clock, answered, "For the host's own clock. No leap seconds."},
      {"clock_adjtime", "cx", calls::adjust_clock, answered},
      {"clock_settime", "ct", calls::clock_settime, answered, "For the host's own clock."},
      {"settimeofday", "xx", calls::settimeofday, answered, "The kernel's time zone stays UTC."},
      {"times", "x", calls::times, answered},
      {"getrusage", "ix", calls::getrusage, supervised},
      {"nanosleep", "tx", calls::nanosleep, answered, "No timer slack."},
      {"clock_nanosleep", "citx", calls::clock_nanosleep, answered, "No timer slack."},
      {"alarm", "u", calls::alarm, answered},
      {"getitimer", "ix", calls::getitimer, answered},
      {"setitimer", "ixx", calls::setitimer, answered},
      {"timer_create", "cxx", calls::timer_create, answered, "CPU clocks: only the caller's own process's."},
      {"timer_settime", "iixx", calls::timer_settime, answered},
      {"timer_gettime", "ix", calls::timer_gettime, answered},
      {"timer_getoverrun", "i", calls::timer_getoverrun, answered},
      {"timer_delete", "i", calls::timer_delete, answered},
      {"timerfd_create", "cx", calls::timerfd_create, answered, "`fstat` shows a socket."},
      {"timerfd_settime", "iixx", calls::timerfd_settime, answered},
      {"timerfd_gettime", "ix", calls::timerfd_gettime, answered},
      {"futex", "xfixxx", calls::futex, answered, "No `REQUEUE_PI`. Waiters wake in order of arrival."},
      {"sched_yield", "", calls::sched_yield, answered},

      {"kill", "ig", calls::send_signal, supervised},
      {"tkill", "ig", calls::send_signal, supervised},
      {"tgkill", "iig", calls::send_signal, supervised},
      {"rt_sigqueueinfo", "igx", calls::send_signal, supervised},
      {"rt_tgsigqueueinfo", "iigx", calls::send_signal, supervised},
      {"pidfd_send_signal", "igxx", calls::send_signal, supervised},
      {"pause", "", calls::await_signal, supervised},
      {"rt_sigsuspend", "xu", calls::await_signal, supervised},
      {"rt_sigtimedwait", "xxtu", calls::sigtimedwait, supervised},
      {"signalfd", "ixu", calls::signalfd, supervised},
      {"signalfd4", "ixux", calls::signalfd, supervised},
      {"rt_sigaction",
       "gxxu",
       calls::sigaction,
       supervised,
       "Only for `SIGSEGV` and `SIGTRAP`.",
       always,
       {{0, SIGSEGV}, {0, SIGTRAP}}},
      {"execve", "swx", calls::enter_or_run, supervised},
      {"execveat", "dswxT", calls::enter_or_run, supervised},
      {"clone", "xxxxx", calls::clone_untraced, supervised, "Only with `CLONE_UNTRACED`, which is left out.",
       always, with_flag(0, CLONE_UNTRACED)},
      {"ptrace", "iixx", calls::ptrace, answered,
       "Only to stop the threads of the caller's own address space and read their registers, as "
       "LeakSanitizer does. strace and gdb cannot run."},
      {"exit", "i", calls::exit, supervised},
      {"exit_group", "i", calls::exit, supervised},
      {"wait4", "ixWx", calls::wait4, supervised},
      {"waitid", "iixWx", calls::waitid, supervised},

      {"poll", "pui", calls::poll, answered},
      {"ppoll", "putx", calls::poll, answered},
      {"select", "ixxxx", calls::select, answered},
      {"pselect6", "ixxxtx", calls::select, answered},
      {"epoll_wait", "ixii", calls::epoll_wait, answered},
      {"epoll_pwait", "ixiix", calls::epoll_wait, answered},
      {"epoll_pwait2", "ixitx", calls::epoll_wait, answered},

      {"read", "iBu", calls::read, supervised},
      {"readv", "iVi", calls::read, supervised},
      {"pread64", "iBuu", calls::read, supervised},
      {"preadv", "iViu", calls::read, supervised},
      {"preadv2", "iViixx", calls::read, supervised},
      {"recvfrom", "iBuMAx", calls::read, supervised},
      {"recvmsg", "iIM", calls::read, supervised},
      {"recvmmsg", "ixuMt", calls::recvmmsg, supervised},
      {"write", "ibu", calls::write, supervised},
      {"writev", "ivi", calls::write, supervised},
      {"pwrite64", "ibuu", calls::write, supervised},
      {"pwritev", "iviu", calls::write, supervised},
      {"pwritev2", "iviixx", calls::write, supervised},
      {"sendto", "ibuMai", calls::write, supervised, "No TCP urgent data."},
      {"sendmsg", "ihM", calls::write, supervised,
       "Datagram sockets take `IP_PKTINFO`, `IP_TTL`, `IP_TOS`, their IPv6 forms and `UDP_SEGMENT` as "
       "control messages."},
      {"sendmmsg", "ixuM", calls::sendmmsg, supervised},
      {"sendfile", "iixu", calls::splice, supervised, "Not to datagram sockets."},
      {"splice", "ixixux", calls::splice, supervised, "Not with datagram sockets."},
      {"tee", "iiux", calls::splice, supervised},
      {"copy_file_range", "ixixux", calls::splice, supervised},
      {"vmsplice", "ixux", calls::vmsplice, answered, "Copies."},

      {"socket", "FSi", calls::socket, answered,
       "TCP, UDP, ping, raw and packet sockets, and netlink for routes, filters and `ss`. Unix sockets are "
       "the kernel's."},
      {"bind", "iai", calls::bind, answered},
      {"listen", "ii", calls::listen, answered},
      {"accept", "iAx", calls::accept, answered},
      {"accept4", "iAxx", calls::accept, answered},
      {"connect", "iai", calls::connect, answered},
      {"shutdown", "iH", calls::shutdown, answered},
      {"getsockname", "iAx", calls::getsockname, answered},
      {"getpeername", "iAx", calls::getpeername, answered},
      {"setsockopt", "iLixi", calls::setsockopt, answered, "See [the options](#socket-options)."},
      {"getsockopt", "iLixx", calls::getsockopt, answered},

      {"close", "i", calls::close, supervised},
      {"close_range", "iix", calls::close, supervised},
      {"dup2", "ii", calls::close, supervised},
      {"dup3", "iix", calls::close, supervised},
      {"fcntl", "inx", calls::fcntl, supervised,
       "A deadlock of locks is found among the hosts of one worker."},
      {"flock", "ii", calls::flock, supervised},
      {"ioctl", "ixx", calls::ioctl, supervised, "Interfaces can be read. Only netlink can change them."},
      {"shmget", "xux", calls::get_ipc, supervised},
      {"semget", "xix", calls::get_ipc, supervised},
      {"msgget", "xx", calls::get_ipc, supervised},
      {"shmctl", "iix", calls::control_ipc, supervised},
      {"semctl", "iiix", calls::control_ipc, supervised},
      {"msgctl", "iix", calls::control_ipc, supervised},
      {"shmat", "ixx", calls::shmat, supervised},
      {"shmdt", "x", calls::shmdt, supervised},
      {"semop", "ixu", calls::await_ipc, supervised},
      {"semtimedop", "ixut", calls::await_ipc, supervised},
      {"msgsnd", "ixux", calls::await_ipc, supervised},
      {"msgrcv", "ixuix", calls::await_ipc, supervised},
      {"mq_timedsend", "ixuut", calls::await_ipc, supervised},
      {"mq_timedreceive", "ixuxt", calls::await_ipc, supervised},
      {"mq_notify", "ix", calls::mq_notify, supervised},

      {"open", "som", calls::open, supervised},
      {"openat", "dsom", calls::open, supervised},
      {"openat2", "dsxu", calls::open, supervised},
      {"creat", "sm", calls::open, supervised},
      {"mkdir", "sm", calls::make_entry, supervised},
      {"mkdirat", "dsm", calls::make_entry, supervised},
      {"mknod", "sxx", calls::make_entry, supervised},
      {"mknodat", "dsxx", calls::make_entry, supervised},
      {"symlink", "ss", calls::make_entry, supervised},
      {"symlinkat", "sds", calls::make_entry, supervised},
      {"unlink", "s", calls::remove_entry, supervised},
      {"unlinkat", "dsT", calls::remove_entry, supervised},
      {"rmdir", "s", calls::remove_entry, supervised},
      {"link", "ss", calls::move_entry, supervised},
      {"linkat", "dsdsT", calls::move_entry, supervised},
      {"rename", "ss", calls::move_entry, supervised},
      {"renameat", "dsds", calls::move_entry, supervised},
      {"renameat2", "dsdsx", calls::move_entry, supervised},
      {"truncate", "su", calls::resize, supervised},
      {"ftruncate", "iu", calls::resize, supervised},
      {"fallocate", "ixuu", calls::resize, supervised},
      {"chmod", "sm", calls::chmod, supervised},
      {"fchmod", "im", calls::chmod, supervised},
      {"fchmodat", "dsm", calls::chmod, supervised},
      {"chown", "sii", calls::chown, supervised},
      {"lchown", "sii", calls::chown, supervised},
      {"fchown", "iii", calls::chown, supervised},
      {"fchownat", "dsiiT", calls::chown, supervised},
      {"utime", "sx", calls::set_file_times, supervised},
      {"utimes", "sx", calls::set_file_times, supervised},
      {"futimesat", "dsx", calls::set_file_times, supervised},
      {"utimensat", "dsxT", calls::set_file_times, supervised},
      {"stat", "sx", calls::stat, supervised, "Reading a file does not change its access time."},
      {"lstat", "sx", calls::stat, supervised},
      {"fstat", "ix", calls::stat, supervised},
      {"newfstatat", "dsxT", calls::stat, supervised},
      {"statx", "dsTxx", calls::statx, supervised},
      {"statfs", "sx", calls::statfs, supervised, "A disk with no `size` has 1 TiB.",
       when_repeating_or_with_disk},
      {"fstatfs", "ix", calls::statfs, supervised, "", when_repeating_or_with_disk},
      {"getdents64", "ixu", calls::getdents64, answered,
       "Entries come in the order of a hash of their names.", when_repeating},
      {"readlink", "sBu", calls::readlink, supervised, "", when_repeating},
      {"readlinkat", "dsBu", calls::readlink, supervised, "", when_repeating},
      {"getdents", "ixu", show_machine, supervised, kShowsMachine, when_repeating},
      {"name_to_handle_at", "isxxx", show_machine, supervised, kShowsMachine, when_repeating},
      {"mincore", "xux", show_machine, supervised, kShowsMachine, when_repeating},
      {"fsync", "i", calls::fsync, answered, "", with_disk},
      {"fdatasync", "i", calls::fsync, answered, "", with_disk},
      {"sync", "", calls::sync, answered, "", with_disk},
      {"syncfs", "i", calls::sync, answered, "", with_disk},
      {"sync_file_range", "iuux", calls::sync_file_range, answered, "", with_disk},
      {"msync", "xux", calls::msync, supervised, "", with_disk},
      {"fadvise64", "iuui", calls::fadvise, answered, "Advice holds for all who have the file open.",
       with_disk},
      {"readahead", "iuu", calls::fadvise, answered, "", with_disk},

      {"sched_getaffinity", "iux", calls::sched_getaffinity, answered},
      {"sched_setaffinity", "iux", calls::sched_setaffinity, answered},
      {"sched_getscheduler", "i", calls::sched_getscheduler, answered},
      {"sched_setscheduler", "iix", calls::sched_setscheduler, answered},
      {"sched_getparam", "ix", calls::sched_getparam, answered},
      {"sched_setparam", "ix", calls::sched_setparam, answered},
      {"sched_getattr", "ixux", calls::sched_getattr, answered},
      {"sched_setattr", "ixx", calls::sched_setattr, answered, "No `SCHED_DEADLINE` or utilization clamps."},
      {"sched_rr_get_interval", "ix", calls::sched_rr_get_interval, answered},
      {"getpriority", "ii", calls::getpriority, answered},
      {"setpriority", "iii", calls::setpriority, answered},
      {"getrlimit", "ix", calls::getrlimit, answered},
      {"setrlimit", "ix", calls::setrlimit, answered},
      {"prlimit64", "iixx", calls::prlimit, answered},
      {"getcpu", "xx", calls::getcpu, answered},
      {"sysinfo", "x", calls::sysinfo, answered},
      {"getrandom", "xux", calls::getrandom, answered, "Seeded, so not secret."},
      {"mlock", "xu", calls::mlock, supervised},
      {"mlock2", "xux", calls::mlock, supervised},
      {"mlockall", "x", calls::mlockall, supervised, "For root it succeeds, and touches no page."},
      {"mmap",
       "xuPKiu",
       calls::mmap,
       supervised,
       "Only with `MAP_LOCKED` or `MAP_SHARED`, and for a file on a host with `disk`.",
       always,
       {{3, MAP_LOCKED, MAP_LOCKED}, {3, MAP_SHARED, MAP_SHARED}}},
      {"mremap", "xuuxx", calls::mremap, supervised},
      {"process_vm_writev", "ixuxux", calls::process_vm_writev, supervised},
      {"munmap", "xu", calls::munmap, supervised, "", with_memory_limit_or_disk},
      {"madvise", "xui", pass, supervised, "", with_memory_limit},
      {"brk", "x", pass, supervised, "", with_memory_limit},

      {"getuid", "", calls::get_id, answered, "", without_root},
      {"geteuid", "", calls::get_id, answered, "", without_root},
      {"getresuid", "xxx", calls::get_id, answered, "", without_root},
      {"getgid", "", calls::get_id, answered, "", without_root},
      {"getegid", "", calls::get_id, answered, "", without_root},
      {"getresgid", "xxx", calls::get_id, answered, "", without_root},
      {"setuid", "i", calls::set_id, answered, "", without_root},
      {"setreuid", "ii", calls::set_id, answered, "", without_root},
      {"setresuid", "iii", calls::set_id, answered, "", without_root},
      {"setfsuid", "i", calls::set_id, answered, "", without_root},
      {"setgid", "i", calls::set_id, answered, "", without_root},
      {"setregid", "ii", calls::set_id, answered, "", without_root},
      {"setresgid", "iii", calls::set_id, answered, "", without_root},
      {"setfsgid", "i", calls::set_id, answered, "", without_root},
      {"getgroups", "ix", calls::getgroups, answered, "", without_root},
      {"setgroups", "ix", calls::setgroups, answered, "", without_root},
      {"prctl", "ix", calls::prctl, supervised},
      {"seccomp", "ixx", calls::seccomp, supervised, "A filter turns the fast path off."},
      {"chdir", "s", calls::enter_or_run, supervised, "", without_root},
      {"access", "sx", calls::access, supervised, "", without_root},
      {"faccessat", "dsx", calls::access, supervised, "", without_root},
      {"faccessat2", "dsxx", calls::access, supervised, "", without_root},

      {"rseq", "xuxx", missing, absent, "It would show the physical core. The C library does without."},
      {"io_uring_setup", "ux", report_missing, absent},
      {"io_setup", "ux", report_missing, absent},
      {"futex_waitv", "xuxti", report_missing, absent},
      {"userfaultfd", "x", report_missing, absent},
      {"perf_event_open", "xiiix", report_missing, absent},
      {"fanotify_init", "xx", report_missing, absent},
  };
  return table;
}

}  // namespace vgrid
