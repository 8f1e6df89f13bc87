// The handlers, by the file that has them. Calls that differ only in their arguments' form share one.
//
// After the call, a handler names the parts of the host that it needs, and is given only those.
#pragma once

#include "interpose/syscalls/host_parts.h"

namespace vgrid::calls {

// clock.cpp
Outcome clock_gettime(Call& call, CpuUsage& cpu_usage);
Outcome clock_getres(Call& call, CpuUsage& cpu_usage);
Outcome gettimeofday(Call& call);
Outcome time(Call& call);
Outcome times(Call& call, CpuUsage& cpu_usage);
Outcome getrusage(Call& call, CpuUsage& cpu_usage);

// set_clock.cpp
Outcome clock_settime(Call& call, Timekeeper& timekeeper);
Outcome settimeofday(Call& call, Timekeeper& timekeeper);
Outcome adjust_clock(Call& call, Timekeeper& timekeeper);

// sleep.cpp
Outcome nanosleep(Call& call);
Outcome clock_nanosleep(Call& call, CpuUsage& cpu_usage);

// signal_timers.cpp
Outcome alarm(Call& call, Signals& signals, CpuUsage& cpu_usage);
Outcome getitimer(Call& call, Signals& signals, CpuUsage& cpu_usage);
Outcome setitimer(Call& call, Signals& signals, CpuUsage& cpu_usage);
Outcome timer_create(Call& call, Signals& signals, ProcessTable& processes, CpuUsage& cpu_usage);
Outcome timer_settime(Call& call);
Outcome timer_gettime(Call& call);
Outcome timer_getoverrun(Call& call);
Outcome timer_delete(Call& call);

// timerfd.cpp
Outcome timerfd_create(Call& call);
Outcome timerfd_settime(Call& call);
Outcome timerfd_gettime(Call& call);

// futex.cpp
Outcome futex(Call& call, ProcessTable& processes, Futexes& futexes);

// signal.cpp
Outcome send_signal(Call& call, Signals& signals, ProcessTable& processes);
Outcome await_signal(Call& call);
Outcome sigtimedwait(Call& call);
Outcome signalfd(Call& call);
Outcome sigaction(Call& call);

// process.cpp
Outcome exit(Call& call);
Outcome wait4(Call& call, ProcessLifecycle& lifecycle);
Outcome waitid(Call& call, ProcessLifecycle& lifecycle);

// poll.cpp
Outcome poll(Call& call);
Outcome select(Call& call);
Outcome epoll_wait(Call& call, HostSockets& sockets);

// read.cpp
Outcome read(Call& call, Signals& signals, ProcFs& proc);
Outcome recvmmsg(Call& call);

// write.cpp
Outcome write(Call& call, HostFiles& files, Signals& signals);
Outcome sendmmsg(Call& call, Signals& signals);

// splice.cpp
Outcome splice(Call& call, HostFiles& files, Signals& signals);
Outcome vmsplice(Call& call, Signals& signals);

// socket.cpp
Outcome socket(Call& call, HostSockets& sockets, netlink::HostNetlink& netlink);
Outcome bind(Call& call, HostFiles& files);
Outcome listen(Call& call);
Outcome accept(Call& call);
Outcome connect(Call& call, HostFiles& files);
Outcome shutdown(Call& call);
Outcome getsockname(Call& call);
Outcome getpeername(Call& call);
Outcome setsockopt(Call& call);
Outcome getsockopt(Call& call, ProcessTable& processes);

// descriptor.cpp
Outcome close(Call& call, Signals& signals, HostSockets& sockets, Scheduler& scheduler);
Outcome fcntl(Call& call, HostFiles& files, Signals& signals, ProcessTable& processes);
Outcome flock(Call& call);

// ioctl.cpp
Outcome ioctl(Call& call, HostFiles& files, Signals& signals, HostSockets& sockets);

// interfaces.cpp
/// Nothing for an ioctl that is not about interfaces.
std::optional<Outcome> ask_interfaces(const Call& call, HostSockets& sockets, unsigned request);

// mmap.cpp
Outcome mmap(Call& call, HostFiles& files, SeccompListener& listener, TraceeWaiter& waiter);
Outcome mremap(Call& call);
Outcome process_vm_writev(Call& call);

// ipc.cpp
Outcome get_ipc(Call& call, HostFiles& files);
Outcome control_ipc(Call& call, HostFiles& files);
Outcome shmat(Call& call, HostFiles& files);
Outcome shmdt(Call& call, HostFiles& files);
Outcome await_ipc(Call& call, HostFiles& files);
Outcome mq_notify(Call& call, Signals& signals);

// open.cpp
Outcome open(Call& call, HostFiles& files, nfs::Mounts& mounts);

// file_changes.cpp
Outcome make_entry(Call& call, HostFiles& files);
Outcome remove_entry(Call& call, HostFiles& files);
Outcome move_entry(Call& call, HostFiles& files);
Outcome resize(Call& call, HostFiles& files);
Outcome chmod(Call& call, HostFiles& files);
Outcome chown(Call& call, HostFiles& files);
Outcome set_file_times(Call& call, HostFiles& files);

// stat.cpp
Outcome stat(Call& call, HostFiles& files);
Outcome statx(Call& call, HostFiles& files);
Outcome access(Call& call, HostFiles& files);
Outcome enter_or_run(Call& call, HostFiles& files);

// file_systems.cpp
Outcome getdents64(Call& call, HostFiles& files);
Outcome statfs(Call& call, HostFiles& files, MemoryLimit& memory);
Outcome readlink(Call& call, HostFiles& files);

// file_data.cpp

// disk_calls.cpp
Outcome fsync(Call& call, HostFiles& files);
Outcome sync(Call& call, HostFiles& files);
Outcome sync_file_range(Call& call, HostFiles& files);
Outcome msync(Call& call, HostFiles& files);
Outcome munmap(Call& call, HostFiles& files);
Outcome fadvise(Call& call, HostFiles& files);

// identity.cpp
Outcome get_id(Call& call);
Outcome set_id(Call& call);
Outcome getgroups(Call& call);
Outcome setgroups(Call& call);
Outcome prctl(Call& call);
Outcome seccomp(Call& call);

// scheduling.cpp
Outcome getpriority(Call& call, ProcessTable& processes);
Outcome setpriority(Call& call, ProcessTable& processes, Scheduler& scheduler);
Outcome sched_getscheduler(Call& call, ProcessTable& processes);
Outcome sched_setscheduler(Call& call, ProcessTable& processes, Scheduler& scheduler);
Outcome sched_getparam(Call& call, ProcessTable& processes);
Outcome sched_setparam(Call& call, ProcessTable& processes, Scheduler& scheduler);
Outcome sched_getattr(Call& call, ProcessTable& processes);
Outcome sched_setattr(Call& call, ProcessTable& processes, Scheduler& scheduler);
Outcome sched_rr_get_interval(Call& call, ProcessTable& processes);
Outcome sched_yield(Call& call);
Outcome sched_getaffinity(Call& call, ProcessTable& processes);
Outcome sched_setaffinity(Call& call, ProcessTable& processes, Scheduler& scheduler);
Outcome getcpu(Call& call);

// limits.cpp
Outcome getrlimit(Call& call);
Outcome setrlimit(Call& call, Signals& signals);
Outcome prlimit(Call& call, Signals& signals, ProcessTable& processes);

// memory_locks.cpp
Outcome mlock(Call& call);
Outcome mlockall(Call& call);
Outcome map_locked(Call& call, SeccompListener& listener, TraceeWaiter& waiter);

// ptrace.cpp
Outcome ptrace(Call& call, Signals& signals, ProcessTable& processes);
Outcome clone_untraced(Call& call);
/// Nothing unless a `wait4` is the first for a thread that the caller has attached to.
std::optional<Outcome> wait_for_attached(Call& call);

// hardware.cpp
Outcome sysinfo(Call& call, ProcessTable& processes, MemoryLimit& memory);
Outcome getrandom(Call& call);

}  // namespace vgrid::calls
