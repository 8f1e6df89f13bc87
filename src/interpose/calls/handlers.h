// The handlers, by the file that has them. Calls that differ only in their arguments' form share one.
#pragma once

#include "interpose/call.h"

namespace vgrid::calls {

// clock.cpp
Outcome clock_gettime(Call& call);
Outcome clock_getres(Call& call);
Outcome gettimeofday(Call& call);
Outcome time(Call& call);
Outcome adjust_clock(Call& call);
Outcome set_clock(Call& call);
Outcome times(Call& call);
Outcome getrusage(Call& call);

// sleep.cpp
Outcome nanosleep(Call& call);
Outcome clock_nanosleep(Call& call);

// signal_timers.cpp
Outcome alarm(Call& call);
Outcome getitimer(Call& call);
Outcome setitimer(Call& call);
Outcome timer_create(Call& call);
Outcome timer_settime(Call& call);
Outcome timer_gettime(Call& call);
Outcome timer_getoverrun(Call& call);
Outcome timer_delete(Call& call);

// timerfd.cpp
Outcome timerfd_create(Call& call);
Outcome timerfd_settime(Call& call);
Outcome timerfd_gettime(Call& call);

// futex.cpp
Outcome futex(Call& call);

// signal.cpp
Outcome send_signal(Call& call);
Outcome await_signal(Call& call);
Outcome sigtimedwait(Call& call);
Outcome signalfd(Call& call);
Outcome sigaction(Call& call);

// process.cpp
Outcome exit(Call& call);
Outcome wait4(Call& call);
Outcome waitid(Call& call);

// poll.cpp
Outcome poll(Call& call);
Outcome select(Call& call);
Outcome epoll_wait(Call& call);

// read.cpp
Outcome read(Call& call);
Outcome recvmmsg(Call& call);

// write.cpp
Outcome write(Call& call);
Outcome sendmmsg(Call& call);

// splice.cpp
Outcome splice(Call& call);
Outcome vmsplice(Call& call);

// socket.cpp
Outcome socket(Call& call);
Outcome bind(Call& call);
Outcome listen(Call& call);
Outcome accept(Call& call);
Outcome connect(Call& call);
Outcome shutdown(Call& call);
Outcome getsockname(Call& call);
Outcome getpeername(Call& call);
Outcome setsockopt(Call& call);
Outcome getsockopt(Call& call);

// descriptor.cpp
Outcome close(Call& call);
Outcome fcntl(Call& call);
Outcome flock(Call& call);

// ioctl.cpp
Outcome ioctl(Call& call);

// ipc.cpp
Outcome get_ipc(Call& call);
Outcome control_ipc(Call& call);
Outcome shmat(Call& call);
Outcome shmdt(Call& call);
Outcome await_ipc(Call& call);
Outcome mq_notify(Call& call);

// open.cpp
Outcome open(Call& call);

// file_changes.cpp
Outcome make_entry(Call& call);
Outcome remove_entry(Call& call);
Outcome move_entry(Call& call);
Outcome resize(Call& call);
Outcome chmod(Call& call);
Outcome chown(Call& call);
Outcome set_file_times(Call& call);

// stat.cpp
Outcome stat(Call& call);
Outcome statx(Call& call);
Outcome access(Call& call);
Outcome enter_or_run(Call& call);

// file_systems.cpp
Outcome getdents64(Call& call);
Outcome statfs(Call& call);
Outcome readlink(Call& call);

// file_data.cpp
Outcome sync(Call& call);

// identity.cpp
Outcome get_id(Call& call);
Outcome set_id(Call& call);
Outcome getgroups(Call& call);
Outcome setgroups(Call& call);
Outcome prctl(Call& call);
Outcome seccomp(Call& call);

// scheduling.cpp
Outcome getpriority(Call& call);
Outcome setpriority(Call& call);
Outcome sched_getscheduler(Call& call);
Outcome sched_setscheduler(Call& call);
Outcome sched_getparam(Call& call);
Outcome sched_setparam(Call& call);
Outcome sched_getattr(Call& call);
Outcome sched_setattr(Call& call);
Outcome sched_rr_get_interval(Call& call);
Outcome sched_yield(Call& call);
Outcome sched_getaffinity(Call& call);
Outcome sched_setaffinity(Call& call);
Outcome getcpu(Call& call);

// limits.cpp
Outcome getrlimit(Call& call);
Outcome setrlimit(Call& call);
Outcome prlimit(Call& call);

// memory_locks.cpp
Outcome mlock(Call& call);
Outcome mlockall(Call& call);
Outcome map_locked(Call& call);

// ptrace.cpp
Outcome ptrace(Call& call);
Outcome clone_untraced(Call& call);
/// Nothing unless a `wait4` is the first for a thread that the caller has attached to.
std::optional<Outcome> wait_for_attached(Call& call);

// hardware.cpp
Outcome sysinfo(Call& call);
Outcome getrandom(Call& call);

}  // namespace vgrid::calls
