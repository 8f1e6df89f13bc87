// Shared memory, semaphores and message queues, of System V and of POSIX.
#include <linux/capability.h>
#include <sys/msg.h>
#include <sys/sem.h>
#include <sys/shm.h>
#include <sys/syscall.h>

#include "interpose/fs/host_files.h"
#include "interpose/syscalls/handlers.h"
#include "interpose/syscalls/other_threads.h"
#include "interpose/syscalls/table.h"
#include "interpose/task/blocking.h"
#include "interpose/task/host_context.h"
#include "interpose/task/signals.h"
#include "interpose/task/thread.h"
#include "interpose/trace/mappings.h"
#include "interpose/trace/syscall_name.h"

namespace vgrid::calls {
namespace {

using IpcKind = IpcTimes::Kind;

IpcKind kind_of(const Call& call) {
  const std::string name = call_name(call.number());
  return name.starts_with("shm")   ? IpcKind::memory
         : name.starts_with("sem") ? IpcKind::semaphores
                                   : IpcKind::queue;
}

void note_use(const Call& call, HostFiles& files, IpcTimes::Object object, IpcTimes::Stamp stamp) {
  files.ipc_times.note(object, stamp, call.host().date());
}

template <class Status>
void correct_dates(const Call& call, HostFiles& files, IpcTimes::Object object, GuestPtr<Status> out,
                   const std::array<std::time_t Status::*, 3>& dates) {
  Status status = call.memory().read(out);
  for (const auto stamp : {IpcTimes::first_use, IpcTimes::second_use, IpcTimes::change}) {
    if (dates[stamp]) status.*dates[stamp] = files.ipc_times.corrected(object, stamp, status.*dates[stamp]);
  }
  call.memory().write(out, status);
}

void correct_status(const Call& call, HostFiles& files, IpcTimes::Object object) {
  switch (object.first) {
    case IpcKind::memory:
      return correct_dates(call, files, object, call.pointer<shmid_ds>(2),
                           {&shmid_ds::shm_atime, &shmid_ds::shm_dtime, &shmid_ds::shm_ctime});
    case IpcKind::semaphores:
      return correct_dates(call, files, object, call.pointer<semid_ds>(3),
                           {&semid_ds::sem_otime, nullptr, &semid_ds::sem_ctime});
    case IpcKind::queue:
      return correct_dates(call, files, object, call.pointer<msqid_ds>(2),
                           {&msqid_ds::msg_stime, &msqid_ds::msg_rtime, &msqid_ds::msg_ctime});
  }
}

/// These commands take a place in the kernel's table, and return the id that is there.
bool gives_status_by_index(IpcKind kind, int command) {
  if (kind == IpcKind::memory) return command == SHM_STAT || command == SHM_STAT_ANY;
  return kind == IpcKind::semaphores ? command == SEM_STAT || command == SEM_STAT_ANY
                                     : command == MSG_STAT || command == MSG_STAT_ANY;
}

}  // namespace

Outcome get_ipc(Call&, HostFiles& files) {
  return afterwards([&files](Call& call, long id) {
    files.ipc_times.note_found({kind_of(call), id}, call.host().date());
  });
}

Outcome control_ipc(Call&, HostFiles& files) {
  return with_result([&files](Call& call, long result) -> long {
    const IpcKind kind = kind_of(call);
    const int command = call.integer(kind == IpcKind::semaphores ? 2 : 1);
    // As in `mlock`, the kernel holds a guest's root to the limit.
    if (kind == IpcKind::memory && command == SHM_LOCK && result == -ENOMEM &&
        Identity::of(call, call.thread()).can(CAP_IPC_LOCK))
      return 0;
    if (result < 0) return result;
    const IpcTimes::Object object{kind, gives_status_by_index(kind, command) ? result : call.integer(0)};
    if (command == IPC_STAT || gives_status_by_index(kind, command)) correct_status(call, files, object);
    if (command == IPC_SET || (kind == IpcKind::semaphores && (command == SETVAL || command == SETALL)))
      note_use(call, files, object, IpcTimes::change);
    // Memory stays for as long as it is attached.
    if (command == IPC_RMID && kind != IpcKind::memory) files.ipc_times.forget(object);
    return result;
  });
}

Outcome shmat(Call&, HostFiles& files) {
  return afterwards([&files](Call& call, long) {
    note_use(call, files, {IpcKind::memory, call.integer(0)}, IpcTimes::first_use);
    call.process().sync_points->note_shared_mapping();
  });
}

// A segment's id is the inode number of its mapping.
Outcome shmdt(Call& call, HostFiles& files) {
  const Mappings mappings(call.thread().tracee.tid());
  const Mapping* segment = mappings.find(call.word(0));
  if (!segment) return Outcome::pass();
  return afterwards([id = segment->inode, &files](Call& done, long) {
    note_use(done, files, {IpcKind::memory, id}, IpcTimes::second_use);
  });
}

Outcome await_ipc(Call& call, HostFiles& files) {
  if (call.number() == SYS_semtimedop) call.end_after(read_timeout(call, 3));
  if (call.number() != SYS_mq_timedsend && call.number() != SYS_mq_timedreceive) {
    return keep_trying({.ended = [&files](Call& done, long result) {
      if (result >= 0)
        note_use(done, files, {kind_of(done), done.integer(0)},
                 done.number() == SYS_msgrcv ? IpcTimes::second_use : IpcTimes::first_use);
    }});
  }
  if (const auto date = read_timeout(call, 4)) call.end_at(CLOCK_REALTIME, *date);
  return Outcome::nonblocking_try(
      [retry = keep_trying({.timed_out = -ETIMEDOUT}).continuation](Call& tried, long result) {
        // The kernel compares the deadline with the machine's date, so its ETIMEDOUT means only that the call
        // would block.
        return retry(tried, result == -ETIMEDOUT ? -static_cast<long>(Restart::if_handler_asks) : result);
      });
}

Outcome mq_notify(Call& call, Signals& signals) {
  signals.watch_async(call.thread().process);
  return Outcome::pass();
}

}  // namespace vgrid::calls
