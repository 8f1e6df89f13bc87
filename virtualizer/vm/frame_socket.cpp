#include "virtualizer/vm/frame_socket.h"

#include <linux/if_ether.h>
#include <linux/if_packet.h>
#include <net/if.h>
#include <netinet/ip.h>
#include <sys/socket.h>

#include "core/bytes.h"
#include "core/errors.h"

namespace vgrid::vm {

Mac mac_of(Ipv4 address) {
  Mac mac{2};
  bytes_of(htonl(address.bits)).copy(reinterpret_cast<char*>(&mac[2]), sizeof address.bits);
  return mac;
}

Fd open_frame_socket(const std::string& interface) {
  const auto number = static_cast<int>(if_nametoindex(interface.c_str()));
  if (number == 0) throw MachineError("this machine has no interface \"" + interface + "\"");
  const std::string action = "open interface " + interface + ", which takes the capability CAP_NET_RAW";
  Fd socket(checked(::socket(AF_PACKET, SOCK_RAW | SOCK_CLOEXEC, 0), action));
  const auto set = [&](int level, int name, const auto& value) {
    return setsockopt(socket.get(), level, name, &value, sizeof value);
  };
  checked(set(SOL_PACKET, PACKET_IGNORE_OUTGOING, 1), action);
  checked(set(SOL_PACKET, PACKET_ADD_MEMBERSHIP, packet_mreq{number, PACKET_MR_PROMISC}), action);
  // The second goes past the machine's limit, for root alone.
  for (const int option : {SO_RCVBUF, SO_RCVBUFFORCE}) set(SOL_SOCKET, option, 16 << 20);
  const sockaddr_ll address{AF_PACKET, htons(ETH_P_ALL), number};
  checked(bind(socket.get(), reinterpret_cast<const sockaddr*>(&address), sizeof address), action);
  return socket;
}

std::optional<std::string> take_frame(const Fd& socket) {
  std::array<char, ETH_HLEN + IP_MAXPACKET> frame;
  const ssize_t size = recv(socket.get(), frame.data(), frame.size(), MSG_DONTWAIT);
  return size < 0 ? std::nullopt : std::optional(std::string(frame.data(), size));
}

bool send_frame(const Fd& socket, std::string_view frame) {
  return send(socket.get(), frame.data(), frame.size(), MSG_DONTWAIT) >= 0;
}

}  // namespace vgrid::vm
