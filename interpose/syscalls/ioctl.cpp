// ioctl on stand-ins and terminals.
#include <linux/ethtool.h>
#include <linux/sockios.h>
#include <net/if.h>
#include <sys/ioctl.h>

#include <cstring>

#include "interpose/fs/host_files.h"
#include "interpose/net/datagram_socket.h"
#include "interpose/net/host_sockets.h"
#include "interpose/net/socket.h"
#include "interpose/syscalls/handlers.h"
#include "interpose/task/blocking.h"
#include "interpose/task/host_context.h"
#include "interpose/task/process_table.h"
#include "interpose/task/signals.h"
#include "interpose/task/thread.h"
#include "interpose/trace/time_formats.h"

namespace vgrid::calls {
namespace {

// A stand-in belongs to the worker's network namespace, so the host's own socket is asked in its place.
int ask_host(ProcessTable& processes, HostSockets& sockets, unsigned long request, void* argument) {
  const Fd socket = processes.borrow_from_init(sockets.interface_socket());
  if (::ioctl(socket.get(), request, argument) < 0) throw CallError{errno};
  return 0;
}

int list_interfaces(const Call& call, ProcessTable& processes, HostSockets& sockets) {
  auto list = call.read<ifconf>(2);
  const GuestPtr<char> out{reinterpret_cast<std::uint64_t>(list.ifc_buf)};
  std::array<ifreq, 16> entries{};
  ifconf ours{out ? std::min<int>(list.ifc_len, sizeof entries) : static_cast<int>(sizeof entries),
              {.ifcu_req = entries.data()}};
  ask_host(processes, sockets, SIOCGIFCONF, &ours);
  if (out) call.memory().write_bytes(out, bytes_of(entries).substr(0, ours.ifc_len));
  list.ifc_len = ours.ifc_len;
  call.memory().write(call.pointer<ifconf>(2), list);
  return 0;
}

// MPI libraries weigh an interface by its speed.
int describe_link(const Call& call) {
  const auto request = call.read<ifreq>(2);
  const GuestPtr<ethtool_cmd> out{reinterpret_cast<std::uint64_t>(request.ifr_data)};
  const bool for_speed = call.memory().read(out.member<std::uint32_t>(0)) == ETHTOOL_GSET;
  if (!for_speed || std::strncmp(request.ifr_name, "eth0", IFNAMSIZ) != 0) throw CallError{EOPNOTSUPP};
  ethtool_cmd link{.cmd = ETHTOOL_GSET, .duplex = DUPLEX_FULL};
  ethtool_cmd_speed_set(&link,
                        std::max<std::uint64_t>(call.host().facts().link_rate.per_second / 1'000'000, 1));
  call.memory().write(out, link);
  return 0;
}

Outcome on_socket(Call& call, ProcessTable& processes, HostSockets& sockets, const GuestFile& file,
                  const Socket& socket, unsigned request) {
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
    case SIOCGIFCONF:
      return Outcome::answer(list_interfaces(call, processes, sockets));
    case SIOCETHTOOL:
      return Outcome::answer(describe_link(call));
    case SIOCGIFNAME:
    case SIOCGIFINDEX:
    case SIOCGIFFLAGS:
    case SIOCGIFADDR:
    case SIOCGIFDSTADDR:
    case SIOCGIFBRDADDR:
    case SIOCGIFNETMASK:
    case SIOCGIFMETRIC:
    case SIOCGIFMTU:
    case SIOCGIFHWADDR:
    case SIOCGIFMAP:
    case SIOCGIFTXQLEN: {
      auto interface = call.read<ifreq>(2);
      ask_host(processes, sockets, request, &interface);
      call.memory().write(call.pointer<ifreq>(2), interface);
      return Outcome::answer(0);
    }
    default:
      return request >= SIOCADDRT && _IOC_TYPE(request) == SOCK_IOC_TYPE ? Outcome::fail(EPERM)
                                                                         : Outcome::pass();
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

Outcome ioctl(Call& call, HostFiles& files, Signals& signals, ProcessTable& processes, HostSockets& sockets) {
  const auto request = static_cast<unsigned>(call.integer(1));
  if (request == FIOASYNC) signals.watch_async(call.thread().process);
  const GuestFile& file = call.file(call.integer(0));
  if (const auto* socket = dynamic_cast<Socket*>(file.stand_in.get()))
    return on_socket(call, processes, sockets, file, *socket, request);
  if (files.line_buffered.contains(InodeKey::of(file.status()))) return on_line_buffered(call, request);
  if (request == TCGETS || !file.is_terminal()) return Outcome::pass();
  // A change of size, of mode from the background, or of session sends signals.
  signals.uses_terminals = true;
  call.host().scheduler().terminal_used();
  signals.mark_all_pending();
  return Outcome::pass();
}

}  // namespace vgrid::calls
