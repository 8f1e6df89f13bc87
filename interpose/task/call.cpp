#include "interpose/task/call.h"

#include <algorithm>
#include <cerrno>

#include "core/errors.h"
#include "interpose/task/host_context.h"
#include "interpose/task/signals.h"
#include "interpose/task/thread.h"

namespace vgrid {

Process& Call::process() const { return *thread_.process; }

GuestMemory Call::memory() const { return thread_.tracee.memory(); }

Instant Call::now() const { return host_.now(); }

std::shared_ptr<GuestFile> Call::borrow(int number) const {
  const Process& process = this->process();
  if (auto kept = host_.descriptors.find(process.pid, number)) {
    // A stand-in that gets a new pair leaves its old one behind.
    if (kept->stand_in && kept->stand_in->inode() != InodeKey::of(kept->status())) kept->stand_in.reset();
    return kept;
  }
  Fd fd = thread_.borrow(number);
  if (!fd) {
    if (errno == EBADF || errno == ESRCH) return nullptr;
    throw_errno("borrow a guest's descriptor");
  }
  host_.worker.own_descriptors.note_opened(fd);
  auto file = std::make_shared<GuestFile>(number, std::move(fd));
  if (file->is_socket()) file->stand_in = host_.worker.stand_ins.find(file->status().st_ino);
  if (process.charged && !process.shares_descriptors) host_.descriptors.offer(process.pid, file);
  return file;
}

GuestFile* Call::find_file(int number) {
  const bool is_highest = files_.empty() || files_.back()->number() < number;
  auto place = is_highest ? files_.end() : std::ranges::lower_bound(files_, number, {}, &GuestFile::number);
  if (is_highest || (*place)->number() != number) {
    auto file = borrow(number);
    if (!file) return nullptr;
    if (file->stand_in) file->stand_in->note_user(thread_.process, number);
    if (file->stand_in && !process().has_sockets) process().has_sockets = file->stand_in->is_on_network();
    place = files_.insert(place, std::move(file));
  }
  (*place)->check_settings(host_.worker.file_settings_changes);
  return place->get();
}

GuestFile& Call::file(int number) {
  GuestFile* file = find_file(number);
  if (!file) throw CallError{EBADF};
  return *file;
}

int Call::give(const Fd& fd, bool close_on_exec, std::optional<int> as) const {
  const HoldPoint::AtCallEntry& entry = *thread_.held.at_entry();
  if (as) host_.descriptors.drop(process().pid, *as, *as);
  return entry.listener->give(entry.notification, fd.get(), close_on_exec, as);
}

void Call::end_at(clockid_t clock, Duration reading) {
  if (deadline_) return;
  began_ = now();
  clock_ = clock;
  last_reading_ = reading;
  deadline_ = host_.clocks.when(clock, reading);
}

void Call::end_after(std::optional<Duration> timeout) {
  if (deadline_) return;
  end_at(CLOCK_MONOTONIC,
         later(Instant(host_.clocks.uptime(now())), timeout.value_or(Duration::max())).time_since_epoch());
  // A clock that runs slow shows some readings twice.
  deadline_ = std::max(*deadline_, now());
}

void Call::postpone(Duration time) {
  began_ += time;
  deadline_ = later(deadline(), time);
  if (deadline_ != kNever) last_reading_ = host_.clocks.read(clock_, *deadline_);
}

bool Call::follow_clocks() {
  if (deadline() == kNever || expired()) return false;
  const Instant deadline = host_.clocks.when(clock_, last_reading_);
  return std::exchange(deadline_, deadline) != deadline;
}

Duration Call::time_left() const {
  return expired() ? 0s : std::max(last_reading_ - host_.clocks.read(clock_, now()), 1ns);
}

bool Call::signalled() const { return Signals::would_interrupt(thread_); }

Outcome Call::block(Wait wait, Restart restart) const {
  return signalled() ? Outcome::interrupt(restart) : Outcome::wait(std::move(wait));
}

}  // namespace vgrid
