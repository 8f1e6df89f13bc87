// Reading and receiving. A read that cannot block is the kernel's; the waiting is vgrid's.
#include <fcntl.h>
#include <poll.h>
#include <sys/signalfd.h>
#include <sys/syscall.h>
#include <sys/sysmacros.h>
#include <termios.h>

#include <algorithm>

#include "interpose/fs/proc_files.h"
#include "interpose/fs/terminals.h"
#include "interpose/syscalls/data_calls.h"
#include "interpose/syscalls/handlers.h"
#include "interpose/task/blocking.h"
#include "interpose/task/host_context.h"
#include "interpose/task/signals.h"
#include "interpose/task/thread.h"

namespace vgrid::calls {
namespace {

Outcome read_memory_device(Call& call, const GuestFile& file, const Transfer& transfer) {
  constexpr unsigned kZero = 5;
  constexpr unsigned kRandom = 8;
  constexpr unsigned kUrandom = 9;
  const unsigned device = minor(file.status().st_rdev);
  if ((file.flags() & O_ACCMODE) == O_WRONLY) return Outcome::pass();
  if (device == kRandom || device == kUrandom)
    return fill(call, transfer, [&](auto bytes) { call.host().random.fill(bytes); });
  // The kernel would cut a long read short at the end of a slice, as if for a signal.
  if (device == kZero && transfer.size > 4096)
    return fill(call, transfer, [](auto bytes) { std::ranges::fill(bytes, 0); });
  return Outcome::pass();
}

// MSG_WAITALL, in pieces.
Outcome receive_all(Call& call, GuestFile& file, const Transfer& transfer) {
  if (transfer.flags & MSG_PEEK) {
    const std::size_t unread = file.unread();
    if (unread >= transfer.size || poll_now(file.fd(), POLLRDHUP)) return Outcome::pass();
    const Outcome outcome = wait_for_file(call, file, unread > 0 ? 0 : POLLIN, transfer.flags);
    return outcome.kind == Outcome::Kind::wait || unread == 0 ? outcome : keep_trying({});
  }
  const ChargedToGuest charge(call);
  transfer.report(call, "");
  while (call.progress < transfer.size) {
    // A stand-in's pair has an error only to wake poll, and reading would use it up.
    if (file.stand_in && call.progress > 0 && file.stand_in->is_retired() && file.unread() == 0) break;
    const std::span<char> bytes = transfer_buffer(transfer.size - call.progress);
    const ssize_t size = recv(file.fd(), bytes.data(), bytes.size(), MSG_DONTWAIT);
    if (size == 0) break;
    if (size < 0 && errno == EAGAIN) return wait_for_file(call, file, POLLIN, transfer.flags);
    if (size < 0) throw CallError{errno};
    call.memory().scatter(transfer.parts, call.progress, {bytes.data(), static_cast<std::size_t>(size)});
    call.progress += size;
  }
  return Outcome::answer(static_cast<long>(call.progress));
}

Outcome read_socket(Call& call, GuestFile& file, const Transfer& transfer) {
  call.socket_bytes.reset();
  if (const auto result = file.stand_in ? file.stand_in->receive(call, file, transfer) : std::nullopt) {
    if (*result == -EAGAIN && (transfer.flags & MSG_ERRQUEUE) == 0)
      return wait_for_file(call, file, file.stand_in->shows_arrivals(file) ? POLLIN : 0, transfer.flags);
    return Outcome::answer(call.progress > 0 ? static_cast<long>(call.progress) : *result);
  }
  if (transfer.flags & (MSG_OOB | MSG_ERRQUEUE)) return Outcome::pass();
  if ((transfer.flags & MSG_WAITALL) && file.socket_option(SO_TYPE) == SOCK_STREAM) {
    call.socket_bytes.reset();
    if (call.progress == 0 && transfer.size > 0 && file.unread() >= transfer.size) return keep_trying({});
    // Only the guest can receive descriptors, so a call that has room for some may come back short.
    if (transfer.control.size == 0 || file.stand_in) return receive_all(call, file, transfer);
    if (poll_now(file.fd(), POLLIN)) return keep_trying({});
  }
  if (call.socket_bytes.value_or(0) > 0) return Outcome::pass();
  if (poll_now(file.fd(), POLLIN)) {
    if (file.stand_in) call.socket_bytes = std::min(transfer.size, file.unread());
    return Outcome::pass();
  }
  if (call.process().tree) return wait_for_file(call, file, POLLIN, transfer.flags);
  // Init is woken by whoever sends it a request, which saves a descriptor for each host.
  call.return_files();
  return Outcome::wait({});
}

Outcome read_terminal(Call& call, Signals& signals, const GuestFile& file, const Transfer& transfer) {
  // Reading in the background stops the reader's whole process group.
  signals.mark_all_pending();
  termios mode{};
  tcgetattr(file.fd(), &mode);
  // A master shows its slave's settings, and does not follow them.
  const bool timed = !is_master(file) && (mode.c_lflag & ICANON) == 0 && mode.c_cc[VMIN] == 0;
  if (timed) call.end_after(mode.c_cc[VTIME] * 100ms);
  // A kernel worker delivers a terminal's bytes. Polling waits for it, but only while there is nothing to
  // read. So how much the kernel's read gets depends on the machine, and vgrid adds the rest.
  poll_now(file.fd(), POLLIN);
  const Outcome tries = keep_trying({.timed_out = 0, .file = file.number(), .events = POLLIN});
  return Outcome::nonblocking_try([go_on = tries.continuation, transfer](Call& done, long result) {
    const GuestFile* terminal = result > 0 ? done.find_file(done.integer(0)) : nullptr;
    if (!terminal) return go_on(done, result);
    const std::span<char> room = transfer_buffer(transfer.size - result);
    const std::size_t rest = read_rest(*terminal, room);
    done.memory().scatter(transfer.parts, result, {room.data(), rest});
    return Outcome::answer(result + static_cast<long>(rest));
  });
}

void note_signals_read(Call& call, long size) {
  if (size < static_cast<long>(sizeof(signalfd_siginfo)) || call.number() != SYS_read) return;
  auto taken = call.memory().read(call.pointer<signalfd_siginfo>(1), size / sizeof(signalfd_siginfo));
  for (signalfd_siginfo& signal : taken) {
    siginfo_t info{.si_signo = static_cast<int>(signal.ssi_signo), .si_code = signal.ssi_code};
    info.si_timerid = static_cast<int>(signal.ssi_tid);
    if (!Signals::taken(call.host(), call.process(), info)) continue;
    signal.ssi_code = info.si_code;
    signal.ssi_overrun = info.si_code == SI_TIMER ? info.si_overrun : 0;
    signal.ssi_utime = signal.ssi_stime = 0;
  }
  call.memory().write_all(call.pointer<signalfd_siginfo>(1), taken);
}

}  // namespace

Outcome read(Call& call, Signals& signals, ProcFs& proc) {
  GuestFile& file = call.file(call.integer(0));
  const Transfer transfer = decode_transfer(call);
  const bool socket_call = call.number() == SYS_recvfrom || call.number() == SYS_recvmsg;
  if (socket_call ? !file.is_socket() : transfer.size == 0) return Outcome::pass();
  if (file.is_stored()) return read_stored(call, proc, file, transfer);
  if (file.is_memory_device()) return read_memory_device(call, file, transfer);
  if (transfer.offset) return Outcome::pass();
  if (file.is_socket()) return read_socket(call, file, transfer);
  if (file.is_terminal()) return read_terminal(call, signals, file, transfer);
  if (call.process().has_signalfd && !file.is_pipe() && file.link() == "anon_inode:[signalfd]") {
    return keep_trying({.ended = note_signals_read});
  }
  if (poll_now(file.fd(), POLLIN) || (transfer.flags & MSG_DONTWAIT) || !file.blocks())
    return Outcome::pass();
  if (file.is_unnamed_pipe() && (file.flags() & O_ACCMODE) == O_RDONLY)
    return wait_for_file(call, file, POLLIN, 0);
  // Poll also reports nothing for a read that would fail, or on a FIFO that has had no writer, and neither
  // blocks. So the kernel is left to try.
  return keep_trying({.when = Wait::Also::nothing, .file = file.number(), .events = POLLIN});
}

Outcome recvmmsg(Call& call) {
  GuestFile& file = call.file(call.integer(0));
  const int flags = call.integer(3);
  if (!file.stand_in || !file.stand_in->is_datagram_socket()) {
    if (file.is_socket() && !poll_now(file.fd(), POLLIN)) return wait_for_file(call, file, POLLIN, flags);
    return keep_trying({});
  }
  // As on Linux, the timeout is looked at only after a datagram has come.
  const Instant enough =
      call.state<Instant>(later(call.now(), read_timeout(call, 4).value_or(Duration::max())));
  while (call.progress < static_cast<unsigned>(call.integer(2))) {
    const GuestPtr<mmsghdr> message = call.pointer<mmsghdr>(1) + call.progress;
    const long size =
        *file.stand_in->receive(call, file, Transfer::of_message(call, {message.address}, flags));
    const bool has_enough = call.progress > 0 && (flags & MSG_WAITFORONE);
    if (size == -EAGAIN && !has_enough && (flags & MSG_ERRQUEUE) == 0)
      return wait_for_file(call, file, POLLIN, flags);
    if (size < 0) throw CallError{static_cast<int>(-size)};
    call.memory().write(message.member<unsigned>(offsetof(mmsghdr, msg_len)), static_cast<unsigned>(size));
    ++call.progress;
    if (call.now() >= enough) break;
  }
  return Outcome::answer(static_cast<long>(call.progress));
}

}  // namespace vgrid::calls
