#include "virtualizer/vm/supervisor/agent/network.h"

#include <arpa/nameser.h>
#include <net/if.h>
#include <netinet/in.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include "core/errors.h"
#include "core/text.h"

namespace vgrid::agent {
namespace {

sockaddr address_of(Ipv4 address, std::uint16_t port = 0) {
  return header_at<sockaddr>(bytes_of(sockaddr_in{AF_INET, htons(port), {htonl(address.bits)}}), 0);
}

Fd udp_socket() { return Fd(checked(socket(AF_INET, SOCK_DGRAM | SOCK_CLOEXEC, 0), "make a socket")); }

// The kernel keeps its own value for all that the experiment has not set.
void tune(const NetSettings& settings) {
  for (const std::string& name : NetSettings::names()) {
    const std::string text = settings.get(name);
    if (text != NetSettings().get(name)) write_file("/proc/sys/" + sysctl_path(name), text);
  }
}

}  // namespace

void set_up_network(const vm::GuestSettings& settings) {
  const std::string name(trimmed(read_file("/etc/hostname").value_or("")));
  checked(sethostname(name.data(), name.size()), "name the host");
  if (const char* ipv6 = "/proc/sys/net/ipv6/conf/eth0/disable_ipv6"; access(ipv6, W_OK) == 0)
    write_file(ipv6, "1");
  write_file("/proc/sys/net/ipv4/ping_group_range", "0 2147483647");
  tune(settings.net);
  const Fd socket = udp_socket();
  // An address in 10.0.0.0/8 gets that mask by itself.
  ifreq request{{"eth0"}};
  request.ifr_addr = address_of(settings.address);
  checked(ioctl(socket.get(), SIOCSIFADDR, &request),
          "give eth0 its address, for which the kernel needs virtio_net");
  for (ifreq interface : {ifreq{{"lo"}}, ifreq{{"eth0"}}}) {
    checked(ioctl(socket.get(), SIOCGIFFLAGS, &interface), "read an interface's state");
    interface.ifr_flags |= IFF_UP;
    checked(ioctl(socket.get(), SIOCSIFFLAGS, &interface), "bring an interface up");
  }
}

NameRelay::NameRelay(const SerialPort& line) : port_(line), socket_(udp_socket()) {
  const sockaddr address = address_of(kNameServer, NS_DEFAULTPORT);
  checked(bind(socket_.get(), &address, sizeof address), "open the name server's port");
}

void NameRelay::pass_query() const {
  std::array<char, 4096> query;
  sockaddr_in asker{};
  socklen_t length = sizeof asker;
  const ssize_t size = recvfrom(socket_.get(), query.data(), query.size(), MSG_DONTWAIT,
                                reinterpret_cast<sockaddr*>(&asker), &length);
  if (size > 0)
    port_.say(Opcode::name_query, ntohs(asker.sin_port), {query.data(), static_cast<std::size_t>(size)});
}

void NameRelay::pass_answer(const AgentMessage& answer) const {
  const sockaddr asker = address_of(kLoopback.v4(), answer.id);
  sendto(socket_.get(), answer.bytes.data(), answer.bytes.size(), MSG_DONTWAIT, &asker, sizeof asker);
}

}  // namespace vgrid::agent
