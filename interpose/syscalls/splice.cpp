// Calls that move bytes from one descriptor to another. The worker makes them on its borrowed copies, which
// share the guest's positions.
#include <fcntl.h>
#include <poll.h>
#include <sys/sendfile.h>
#include <sys/syscall.h>
#include <sys/sysmacros.h>
#include <unistd.h>

#include "interpose/fs/energy_counter.h"
#include "interpose/fs/host_files.h"
#include "interpose/fs/net_settings_files.h"
#include "interpose/syscalls/data_calls.h"
#include "interpose/syscalls/disk_calls.h"
#include "interpose/syscalls/handlers.h"
#include "interpose/task/blocking.h"
#include "interpose/task/host_context.h"
#include "interpose/task/signals.h"

namespace vgrid::calls {
namespace {

struct Move {
  GuestFile& from;
  GuestPtr<off_t> from_offset;
  GuestFile& to;
  GuestPtr<off_t> to_offset;
  std::size_t size;
  unsigned flags;
};

Move decode_move(Call& call) {
  const auto file = [&](std::size_t index) -> GuestFile& { return call.file(call.integer(index)); };
  if (call.number() == SYS_sendfile) return {file(1), call.pointer<off_t>(2), file(0), {}, call.word(3), 0};
  if (call.number() == SYS_tee)
    return {file(0), {}, file(1), {}, call.word(2), static_cast<unsigned>(call.integer(3))};
  return {file(0),      call.pointer<off_t>(1),
          file(2),      call.pointer<off_t>(3),
          call.word(4), static_cast<unsigned>(call.integer(5))};
}

/// Returns how many of the bytes may move. The bytes are not yet in the file, so they must be counted first.
std::size_t begin_write_to_disk(DiskFiles& files, DiskFile& file, const Move& move, std::size_t size,
                                std::uint64_t from, std::uint64_t to, const DiskWait& disk) {
  const auto end = static_cast<std::uint64_t>(move.from.status().st_size);
  size = std::min(size, move.from.is_stored() ? end - std::min(from, end)
                        : move.from.is_pipe() ? move.from.unread()
                                              : transfer_buffer(size).size());
  if (size == 0) return SIZE_MAX;
  size = files.room_for(file, to, size);
  if (size == 0) throw CallError{ENOSPC};
  begin_write(files, file, move.to, move.to.flags(), to, size, disk);
  return size;
}

/// A count, or minus an errno.
long move_once(Call& call, HostFiles& files, const Move& move, const DiskWait& disk) {
  std::size_t size =
      std::min(move.size - call.progress, move.to.stand_in ? move.to.stand_in->room(move.to) : SIZE_MAX);
  if (size == 0 && move.to.stand_in) return -EAGAIN;
  off_t from_at = move.from_offset ? call.memory().read(move.from_offset) : 0;
  off_t to_at = move.to_offset ? call.memory().read(move.to_offset) : 0;
  const auto start_in = [&](const GuestFile& file, GuestPtr<off_t> given, off_t offset) {
    return files.on_disk && file.is_stored()
               ? position_in(file, given ? std::optional(offset) : std::nullopt, false)
               : 0;
  };
  const std::uint64_t start = start_in(move.from, move.from_offset, from_at);
  if (DiskFile* target = find_on_disk(call, files, move.to, true))
    size = std::min(size, begin_write_to_disk(*files.on_disk, *target, move, size, start,
                                              start_in(move.to, move.to_offset, to_at), disk));
  off_t* from_offset = move.from_offset ? &from_at : nullptr;
  off_t* to_offset = move.to_offset ? &to_at : nullptr;
  const ChargedToGuest charge(call, 1);
  const WithoutBlocking reading(move.from);
  const WithoutBlocking writing(move.to);
  const int from = move.from.fd();
  const int to = move.to.fd();
  const ssize_t moved = call.number() == SYS_sendfile ? sendfile(to, from, from_offset, size)
                        : call.number() == SYS_tee    ? tee(from, to, size, move.flags | SPLICE_F_NONBLOCK)
                        : call.number() == SYS_splice
                            ? ::splice(from, from_offset, to, to_offset, size, move.flags | SPLICE_F_NONBLOCK)
                            : copy_file_range(from, from_offset, to, to_offset, size, move.flags);
  if (moved < 0) return -errno;
  note_shared_read(call, files, move.from, moved);
  if (DiskFile* source = moved > 0 ? find_on_disk(call, files, move.from, false) : nullptr)
    begin_read(*files.on_disk, *source, move.from, start, moved, disk);
  call.memory().write_if_asked(move.from_offset, from_at);
  call.memory().write_if_asked(move.to_offset, to_at);
  return moved;
}

// What the kernel checks before it would look at a socket's state.
void check_files(const Call& call, const Move& move) {
  const auto is_closed_for = [](const GuestFile& file, int other_mode) {
    return (file.flags() & O_PATH) || (file.flags() & O_ACCMODE) == other_mode;
  };
  if (is_closed_for(move.from, O_WRONLY) || is_closed_for(move.to, O_RDONLY)) throw CallError{EBADF};
  if ((move.from.is_pipe() && move.from_offset) || (move.to.is_pipe() && move.to_offset))
    throw CallError{ESPIPE};
  const bool has_pipe = move.from.is_pipe() || move.to.is_pipe();
  if (call.number() == SYS_splice ? !has_pipe : move.from.is_socket() && !move.to.is_pipe())
    throw CallError{EINVAL};
}

/// Whether vgrid, and not the kernel, supplies this file's bytes. Programs must then fall back on read and
/// write.
bool is_made_up(const Call& call, const GuestFile& file) {
  constexpr unsigned kRandom = 8;
  if (file.stand_in) return file.stand_in->is_datagram_socket() || !file.stand_in->is_on_network();
  return (file.is_memory_device() && minor(file.status().st_rdev) >= kRandom) ||
         file.status().st_dev == call.host().proc_device || net_setting_of(file) || is_energy_counter(file);
}

Outcome move_all(Call& call, HostFiles& files, Signals& signals, const Move& move, const DiskWait& disk) {
  const int flags = move.flags & SPLICE_F_NONBLOCK ? MSG_DONTWAIT : 0;
  const bool takes_sockets = call.number() == SYS_splice || call.number() == SYS_sendfile;
  if (!takes_sockets && (move.from.is_socket() || move.to.is_socket())) return Outcome::fail(EINVAL);
  if (takes_sockets && move.size == 0) return Outcome::answer(0);
  if (takes_sockets) check_files(call, move);
  if (is_made_up(call, move.from) ||
      (move.to.stand_in ? is_made_up(call, move.to) : net_setting_of(move.to).has_value()))
    return Outcome::fail(EINVAL);
  if (const auto refusal =
          move.from.stand_in ? move.from.stand_in->receive(call, move.from, {}) : std::nullopt) {
    return *refusal == -EAGAIN ? wait_for_file(call, move.from, POLLIN, flags) : Outcome::answer(*refusal);
  }
  long moved = move.to.stand_in ? move.to.stand_in->send(call, move.to, {}).value_or(0) : 0;
  // sendfile to a socket blocks until all is sent. The others return what one step could move.
  while (moved >= 0 && (moved = move_once(call, files, move, disk)) > 0) {
    call.progress += moved;
    if (move.to.stand_in) move.to.stand_in->note_written(move.to);
    if (move.to.is_stored()) note_write(call, files, move.to);
    if (call.number() != SYS_sendfile || !move.to.is_socket() || call.progress == move.size) break;
  }
  if (moved >= 0) return Outcome::answer(static_cast<long>(call.progress));
  if (moved != -EAGAIN) return fail_write(call, signals, static_cast<int>(-moved), 0);
  return poll_now(move.from.fd(), POLLIN) ? wait_for_file(call, move.to, POLLOUT, flags)
                                          : wait_for_file(call, move.from, POLLIN, flags);
}

}  // namespace

Outcome splice(Call& call, HostFiles& files, Signals& signals) {
  // The call may write to a terminal.
  call.host().scheduler().terminal_used();
  // The disk's time is known only once the bytes have moved, so the answer waits for it.
  auto& disk = call.state<DiskWait>(call);
  if (!disk.has_begun) {
    Move move = decode_move(call);
    move.size = std::min(move.size, call.most_bytes);
    Outcome outcome = move_all(call, files, signals, move, disk);
    if (outcome.kind != Outcome::Kind::answer || call.progress == 0) return outcome;
    disk.has_begun = true;
  }
  return disk.then(Outcome::answer(static_cast<long>(call.progress)));
}

Outcome vmsplice(Call& call, Signals& signals) {
  GuestFile& pipe = call.file(call.integer(0));
  if (call.integer(3) & ~(SPLICE_F_MOVE | SPLICE_F_NONBLOCK | SPLICE_F_MORE | SPLICE_F_GIFT))
    return Outcome::fail(EINVAL);
  if (!pipe.is_pipe()) return Outcome::fail(EBADF);
  const Transfer transfer = Transfer::of_vector(call, call.pointer<GuestSpan>(1), call.word(2));
  const bool writes = (pipe.flags() & O_ACCMODE) != O_RDONLY;
  const std::span<char> bytes = transfer_buffer(transfer.size);
  if (writes) call.memory().gather(transfer.parts, 0, bytes);
  const ssize_t size = (WithoutBlocking(pipe), writes ? ::write(pipe.fd(), bytes.data(), bytes.size())
                                                      : ::read(pipe.fd(), bytes.data(), bytes.size()));
  if (size < 0 && errno != EAGAIN) return fail_write(call, signals, errno, 0);
  if (size < 0)
    return wait_for_file(call, pipe, writes ? POLLOUT : POLLIN,
                         call.integer(3) & SPLICE_F_NONBLOCK ? MSG_DONTWAIT : 0);
  if (!writes) call.memory().scatter(transfer.parts, 0, {bytes.data(), static_cast<std::size_t>(size)});
  return Outcome::answer(size);
}

}  // namespace vgrid::calls
