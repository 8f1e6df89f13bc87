#include "virtualizer/host/setup/interfaces.h"

#include <fcntl.h>
#include <fmt/format.h>
#include <libmnl/libmnl.h>
#include <linux/if_link.h>
#include <linux/rtnetlink.h>
#include <linux/veth.h>
#include <net/if.h>
#include <netinet/in.h>
#include <sched.h>
#include <sys/mount.h>
#include <unistd.h>

#include <memory>

#include "core/errors.h"
#include "core/fd.h"

namespace vgrid::setup {
namespace {

constexpr int kLoopbackIndex = 1;
constexpr int kEthernetIndex = 2;

/// Speaks to the namespace in which it was made, one request at a time.
class Netlink {
 public:
  Netlink() : socket_(mnl_socket_open2(NETLINK_ROUTE, SOCK_CLOEXEC), mnl_socket_close) {
    if (!socket_ || mnl_socket_bind(socket_.get(), 0, MNL_SOCKET_AUTOPID) < 0)
      throw_errno("open a netlink socket");
  }

  template <class Header>
  nlmsghdr* begin(int type, int flags, const Header& header) {
    nlmsghdr* message = mnl_nlmsg_put_header(buffer_.data());
    message->nlmsg_type = type;
    message->nlmsg_flags = NLM_F_REQUEST | NLM_F_ACK | flags;
    *static_cast<Header*>(mnl_nlmsg_put_extra_header(message, sizeof header)) = header;
    return message;
  }

  void finish(const nlmsghdr* message, const char* action) {
    checked(mnl_socket_sendto(socket_.get(), message, message->nlmsg_len), action);
    const ssize_t size = checked(mnl_socket_recvfrom(socket_.get(), buffer_.data(), buffer_.size()), action);
    checked(mnl_cb_run(buffer_.data(), size, 0, 0, nullptr, nullptr), action);
  }

  void bring_up(int index) {
    finish(begin(RTM_SETLINK, 0, ifinfomsg{.ifi_index = index, .ifi_flags = IFF_UP, .ifi_change = IFF_UP}),
           "bring an interface up");
  }

 private:
  std::unique_ptr<mnl_socket, decltype(&mnl_socket_close)> socket_;
  alignas(nlmsghdr) std::array<char, 8192> buffer_{};
};

void make_veth(Netlink& outside, Ipv4 address, Bytes mtu) {
  const Fd inside(
      checked(open("/proc/self/ns/net", O_RDONLY | O_CLOEXEC), "find a host's network namespace"));
  // /sys shows the index of the other end, so that must not depend on the order in which hosts start.
  const auto outer_index = static_cast<int>(address.bits);
  nlmsghdr* message =
      outside.begin(RTM_NEWLINK, NLM_F_CREATE | NLM_F_EXCL,
                    ifinfomsg{.ifi_index = outer_index, .ifi_flags = IFF_UP, .ifi_change = IFF_UP});
  mnl_attr_put_strz(message, IFLA_IFNAME, fmt::format("h{:x}", address.bits).c_str());
  const auto single_queue = [&] {
    for (const int count : {IFLA_NUM_TX_QUEUES, IFLA_NUM_RX_QUEUES}) mnl_attr_put_u32(message, count, 1);
  };
  single_queue();
  nlattr* information = mnl_attr_nest_start(message, IFLA_LINKINFO);
  mnl_attr_put_strz(message, IFLA_INFO_KIND, "veth");
  nlattr* data = mnl_attr_nest_start(message, IFLA_INFO_DATA);
  nlattr* peer = mnl_attr_nest_start(message, VETH_INFO_PEER);
  static_cast<ifinfomsg*>(mnl_nlmsg_put_extra_header(message, sizeof(ifinfomsg)))->ifi_index = kEthernetIndex;
  mnl_attr_put_strz(message, IFLA_IFNAME, "eth0");
  mnl_attr_put_u32(message, IFLA_MTU, mtu.count);
  const std::array<std::uint16_t, 3> hardware{htons(0x0200), htons(address.bits >> 16),
                                              htons(address.bits & 0xffff)};
  mnl_attr_put(message, IFLA_ADDRESS, sizeof hardware, hardware.data());
  mnl_attr_put_u32(message, IFLA_NET_NS_FD, inside.get());
  single_queue();
  for (nlattr* nest : {peer, data, information}) mnl_attr_nest_end(message, nest);
  outside.finish(message, "make a veth interface");
}

}  // namespace

void enter_new_network(Ipv4 address, Bytes mtu) {
  Netlink outside;
  checked(unshare(CLONE_NEWNET), "make a network namespace (see user.max_net_namespaces)");
  keep_ipv6_off_new_interfaces();
  Netlink inside;
  make_veth(outside, address, mtu);
  inside.bring_up(kLoopbackIndex);
  inside.bring_up(kEthernetIndex);
}

// This setting belongs to the namespace. A kernel without IPv6 does not have it. It is set through a new
// mount of /proc, as in one that all hosts have used, the look-up would pass every host's entry.
void keep_ipv6_off_new_interfaces() {
  const Fd maker(fsopen("proc", FSOPEN_CLOEXEC));
  const Fd own(
      fsconfig(maker.get(), FSCONFIG_CMD_CREATE, nullptr, nullptr, 0) < 0
          ? open("/proc", O_PATH | O_CLOEXEC)
          : fsmount(maker.get(), FSMOUNT_CLOEXEC, MOUNT_ATTR_NOSUID | MOUNT_ATTR_NODEV | MOUNT_ATTR_NOEXEC));
  const Fd setting(openat(own.get(), "sys/net/ipv6/conf/default/disable_ipv6", O_WRONLY | O_CLOEXEC));
  if (setting) write_all(setting.get(), "1", "the IPv6 setting of a host's namespace");
}

}  // namespace vgrid::setup
