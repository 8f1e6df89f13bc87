#include "interpose/task/call.h"

#include <cerrno>

#include "core/errors.h"
#include "interpose/task/host_context.h"
#include "interpose/task/signals.h"
#include "interpose/task/thread.h"

namespace vgrid {

Process& Call::process() const { return *thread_.process; }

GuestMemory Call::memory() const { return thread_.tracee.memory(); }

Instant Call::now() const { return host_.now(); }

GuestFile* Call::find_file(int number) {
  if (const auto known = files_.find(number); known != files_.end()) return &known->second;
  Fd fd = thread_.borrow(number);
  if (!fd) {
    if (errno == EBADF || errno == ESRCH) return nullptr;
    throw_errno("borrow a guest's descriptor");
  }
  GuestFile& file = files_.try_emplace(number, number, std::move(fd)).first->second;
  if (file.is_socket()) file.stand_in = host_.worker.stand_ins.find(file.status().st_ino);
  if (!file.stand_in) return &file;
  file.stand_in->note_user(thread_.process, number);
  if (file.stand_in->is_on_network()) process().has_sockets = true;
  return &file;
}

GuestFile& Call::file(int number) {
  GuestFile* file = find_file(number);
  if (!file) throw CallError{EBADF};
  return *file;
}

int Call::give(const Fd& fd, bool close_on_exec, std::optional<int> as) const {
  const HoldPoint::AtCallEntry& entry = *thread_.held.at_entry();
  return entry.listener->give(entry.notification, fd.get(), close_on_exec, as);
}

void Call::end_at(Instant deadline) {
  if (deadline_) return;
  began_ = now();
  deadline_ = deadline;
}

void Call::end_after(std::optional<Duration> timeout) { end_at(timeout ? later(now(), *timeout) : kNever); }

bool Call::signalled() const { return Signals::would_interrupt(thread_); }

Outcome Call::block(Wait wait, Restart restart) const {
  return signalled() ? Outcome::interrupt(restart) : Outcome::wait(std::move(wait));
}

}  // namespace vgrid
