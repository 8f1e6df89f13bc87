// The stand-in for a netlink socket of a protocol that HostNetlink answers.
#pragma once

#include "interpose/net/message_socket.h"
#include "interpose/netlink/host_netlink.h"

namespace vgrid::netlink {

class NetlinkSocket : public MessageSocket {
 public:
  /// Says whether the caller may change the network.
  using PrivilegeCheck = bool (*)(const Call& call);

  NetlinkSocket(HostNetlink& netlink, const Socket::Kind& kind, PrivilegeCheck is_privileged)
      : MessageSocket(netlink.sockets.host(), kind), netlink_(netlink), is_privileged_(is_privileged) {}
  ~NetlinkSocket() override { unbind(); }

  void connect(const Call& call, std::string_view address);
  void bind(const Call& call, std::string_view address) override;
  std::string name() const override;
  void set_option(OptionName option, std::string_view value) override;
  std::string get_option(OptionName option, std::string_view given) override;
  Instant busy_until() const override { return busy_until_; }
  std::string describe() const override { return "a netlink socket"; }
  std::optional<long> send(Call& call, GuestFile& file, const Transfer& transfer) override;

 private:
  void on_guest(unsigned events) override;
  void take_port(const Call& call, std::uint32_t wanted);
  void unbind();
  /// Runs `work`, and sends its replies, and then an acknowledgement or its error. Returns whether it
  /// succeeded.
  bool answer(const Call& call, const Request& request, bool may_dump, const std::function<Replies()>& work);
  void answer_route(const Call& call, const Request& request);
  void answer_batch(const Call& call, std::span<const Request> requests);
  void acknowledge(const Request& request, int error, const std::string& reason = "");
  std::string message_for(const Request& request, int type, int flags, std::string_view payload) const;
  void deliver(std::string datagram, std::uint32_t group = 0);

  HostNetlink& netlink_;
  PrivilegeCheck is_privileged_;
  std::uint32_t port_ = 0;
  /// Group 1 is the lowest bit.
  std::uint64_t groups_ = 0;
  Instant busy_until_{};
};

}  // namespace vgrid::netlink
