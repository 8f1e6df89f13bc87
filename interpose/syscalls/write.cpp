// Writing and sending. A write that surely fits is the kernel's. Any other goes in pieces that do not block,
// since writers that wait in the kernel finish in an order that differs from run to run.
#include <fcntl.h>
#include <poll.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <climits>

#include "interpose/fs/host_files.h"
#include "interpose/fs/terminals.h"
#include "interpose/net/message_socket.h"
#include "interpose/net/stream_socket.h"
#include "interpose/syscalls/data_calls.h"
#include "interpose/syscalls/handlers.h"
#include "interpose/task/blocking.h"
#include "interpose/task/host_context.h"
#include "interpose/task/signals.h"

namespace vgrid::calls {
namespace {

Outcome write_in_pieces(Call& call, Signals& signals, GuestFile& file, const Transfer& transfer) {
  const ChargedToGuest charge(call);
  while (call.progress < transfer.size) {
    const std::span<char> bytes = transfer_buffer(transfer.size - call.progress);
    call.memory().gather(transfer.parts, call.progress, bytes);
    const ssize_t size = file.is_socket()
                             ? send(file.fd(), bytes.data(), bytes.size(), MSG_DONTWAIT | MSG_NOSIGNAL)
                             : (WithoutBlocking(file), ::write(file.fd(), bytes.data(), bytes.size()));
    if (size < 0)
      return errno == EAGAIN ? wait_for_file(call, file, POLLOUT, transfer.flags)
                             : fail_write(call, signals, errno, transfer.flags);
    call.progress += size;
  }
  return Outcome::answer(static_cast<long>(call.progress));
}

// Descriptors and credentials can only be sent by the guest, so its own call sends the first piece, and the
// worker the rest.
Outcome send_with_ancillary_data(Call& call, Signals& signals, GuestFile& file, const Transfer& transfer) {
  if (!poll_now(file.fd(), POLLOUT)) return wait_for_file(call, file, POLLOUT, transfer.flags);
  return Outcome::nonblocking_try([transfer, &signals](Call& begun, long sent) {
    if (sent <= 0) return Outcome::answer(sent);
    begun.progress = std::max<std::size_t>(begun.progress, sent);
    Outcome rest = write_in_pieces(begun, signals, begun.file(begun.integer(0)), transfer);
    return rest.kind == Outcome::Kind::wait ? Outcome::wait_at_exit(std::move(rest.waiting)) : rest;
  });
}

Outcome write_to_send_buffer(Call& call, StreamSocket& socket, GuestFile& file, const Transfer& transfer) {
  socket.copy_from_guest(call, file, transfer);
  call.socket_bytes = call.progress;
  if (call.progress < transfer.size) return wait_for_file(call, file, POLLOUT, transfer.flags);
  return Outcome::answer(static_cast<long>(call.progress));
}

// The call returns once the rest of the grid knows of what it has changed.
Outcome send_message(Call& call, MessageSocket& socket, GuestFile& file, const Transfer& transfer) {
  if (!call.has_state()) call.state<long>(socket.send(call, file, transfer).value());
  if (socket.busy_until() > call.now()) return Outcome::wait({.again_at = socket.busy_until()});
  return Outcome::answer(call.state<long>());
}

Outcome write_socket(Call& call, Signals& signals, GuestFile& file, const Transfer& transfer) {
  if (auto* socket = dynamic_cast<MessageSocket*>(file.stand_in.get()))
    return send_message(call, *socket, file, transfer);
  if (file.stand_in) {
    call.socket_bytes = transfer.size;
    const auto result = file.stand_in->send(call, file, transfer);
    if (result == -EAGAIN) return wait_for_file(call, file, POLLOUT, transfer.flags);
    // Only a stream raises SIGPIPE.
    if (result && file.stand_in->is_datagram_socket()) return Outcome::answer(*result);
    if (result)
      return *result < 0 ? fail_write(call, signals, static_cast<int>(-*result), transfer.flags)
                         : Outcome::answer(*result);
    if (auto* stream = dynamic_cast<StreamSocket*>(file.stand_in.get()); stream && stream->needs_copy())
      return write_to_send_buffer(call, *stream, file, transfer);
    // TCP ignores an address and ancillary data, and the pair would not.
    if (transfer.address.start || transfer.control.size > 0)
      return write_in_pieces(call, signals, file, transfer);
  }
  if ((transfer.flags & MSG_DONTWAIT) || !file.blocks()) return Outcome::pass();
  if (!file.stand_in && file.socket_option(SO_TYPE) != SOCK_STREAM) {
    // Whether a datagram fits depends on its receiver, which poll does not always know.
    call.end_after(file.timeout(SO_SNDTIMEO));
    return keep_trying({});
  }
  // A Unix socket is writable while three quarters of its buffer are free.
  const bool fits = call.progress == 0 && poll_now(file.fd(), POLLOUT) &&
                    (transfer.size <= 1024 ||
                     transfer.size <= static_cast<std::size_t>(file.socket_option(SO_SNDBUF)) * 5 / 8);
  if (fits) return Outcome::pass();
  return transfer.control.size > 0 ? send_with_ancillary_data(call, signals, file, transfer)
                                   : write_in_pieces(call, signals, file, transfer);
}

}  // namespace

Outcome write(Call& call, HostFiles& files, Signals& signals) {
  GuestFile& file = call.file(call.integer(0));
  const Transfer transfer = decode_transfer(call);
  if (file.is_socket())
    return transfer.offset ? Outcome::pass() : write_socket(call, signals, file, transfer);
  if (call.number() == SYS_sendto || call.number() == SYS_sendmsg) return Outcome::pass();
  if (file.is_stored()) return write_stored(call, files, file, transfer);
  if (file.is_memory_device() || transfer.offset || transfer.size == 0) return Outcome::pass();
  if (file.is_terminal()) {
    Outcome outcome = write_in_pieces(call, signals, file, transfer);
    await_terminal_delivery(call.host(), signals, file);
    return outcome;
  }
  if ((transfer.flags & MSG_DONTWAIT) || !file.blocks()) return Outcome::pass();
  if (call.progress == 0 && transfer.size <= PIPE_BUF && poll_now(file.fd(), POLLOUT)) return Outcome::pass();
  return file.is_pipe() ? write_in_pieces(call, signals, file, transfer) : keep_trying({});
}

Outcome sendmmsg(Call& call, Signals& signals) {
  GuestFile& file = call.file(call.integer(0));
  if (!file.stand_in) return keep_trying({});
  const int flags = call.integer(3);
  while (call.progress < static_cast<unsigned>(call.integer(2))) {
    const GuestPtr<mmsghdr> message = call.pointer<mmsghdr>(1) + call.progress;
    const auto size = file.stand_in->send(call, file, Transfer::of_message(call, {message.address}, flags));
    if (!size) return keep_trying({});
    if (*size < 0)
      return *size == -EAGAIN ? wait_for_file(call, file, POLLOUT, flags)
                              : fail_write(call, signals, static_cast<int>(-*size), flags);
    call.memory().write(message.member<unsigned>(offsetof(mmsghdr, msg_len)), static_cast<unsigned>(*size));
    ++call.progress;
  }
  return Outcome::answer(static_cast<long>(call.progress));
}

}  // namespace vgrid::calls
