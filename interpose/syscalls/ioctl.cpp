// ioctl on stand-ins and terminals.
#include <linux/sockios.h>
#include <sys/ioctl.h>

#include "interpose/fs/host_files.h"
#include "interpose/net/datagram_socket.h"
#include "interpose/net/message_socket.h"
#include "interpose/net/socket.h"
#include "interpose/syscalls/handlers.h"
#include "interpose/task/blocking.h"
#include "interpose/task/host_context.h"
#include "interpose/task/signals.h"
#include "interpose/task/thread.h"
#include "interpose/trace/time_formats.h"

namespace vgrid::calls {
namespace {

Outcome on_socket(Call& call, const GuestFile& file, const Socket& socket, unsigned request) {
  switch (request) {
    case FIONREAD:
    case SIOCOUTQ:
    case SIOCOUTQNSD:
      call.memory().write(call.pointer<int>(2), socket.queued(request, file));
      return Outcome::answer(0);
    case SIOCGSTAMP_OLD:
    case SIOCGSTAMPNS_OLD: {
      const auto* datagrams = dynamic_cast<const DatagramSocket*>(&socket);
      const auto date = datagrams ? datagrams->last_arrival() : std::nullopt;
      if (!date) return Outcome::fail(ENOENT);
      if (request == SIOCGSTAMP_OLD) call.memory().write(call.pointer<timeval>(2), to_timeval(*date));
      if (request == SIOCGSTAMPNS_OLD) call.memory().write(call.pointer<timespec>(2), to_timespec(*date));
      return Outcome::answer(0);
    }
    case SIOCATMARK:
      call.memory().write(call.pointer<int>(2), 0);
      return Outcome::answer(0);
    default:
      return Outcome::pass();
  }
}

// The pipe passes for a terminal that changes nothing that is written to it.
Outcome on_line_buffered(const Call& call, unsigned request) {
  // The kernel's `termios` is shorter than the C library's.
  using KernelTermios = std::array<char, 36>;
  if (request == TCGETS) call.memory().write(call.pointer<KernelTermios>(2), {});
  const bool is_about_mode =
      request == TCGETS || request == TCSETS || request == TCSETSW || request == TCSETSF;
  return is_about_mode ? Outcome::answer(0) : Outcome::pass();
}

}  // namespace

Outcome ioctl(Call& call, HostFiles& files, Signals& signals, HostSockets& sockets) {
  const auto request = static_cast<unsigned>(call.integer(1));
  if (request == FIOASYNC) signals.watch_async(call.thread().process);
  const GuestFile& file = call.file(call.integer(0));
  if (request == FIONBIO || request == FIOASYNC) {
    ++call.host().worker.file_settings_changes;
    return Outcome::pass();
  }
  if (auto answer = file.is_socket() ? ask_interfaces(call, sockets, request) : std::nullopt)
    return std::move(*answer);
  if (const auto* socket = dynamic_cast<Socket*>(file.stand_in.get()))
    return on_socket(call, file, *socket, request);
  if (const auto* socket = dynamic_cast<MessageSocket*>(file.stand_in.get()); socket && request == FIONREAD) {
    call.memory().write(call.pointer<int>(2), static_cast<int>(socket->next_size()));
    return Outcome::answer(0);
  }
  if (files.line_buffered.contains(InodeKey::of(file.status()))) return on_line_buffered(call, request);
  if (request == TCGETS || !file.is_terminal()) return Outcome::pass();
  // A change of size, of mode from the background, or of session sends signals.
  signals.uses_terminals = true;
  call.host().scheduler().terminal_used();
  signals.mark_all_pending();
  return Outcome::pass();
}

}  // namespace vgrid::calls
