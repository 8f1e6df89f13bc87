// A raw socket for another protocol than ICMP. Many programs open one only to ask about interfaces and
// routes, and that works. The network models cannot show their own packets to a guest, so transfers fail.
#pragma once

#include "interpose/net/socket.h"

namespace vgrid {

class RawSocket : public Socket {
 public:
  using Socket::Socket;

  Fd open(bool non_blocking) override;
  Outcome connect(Call& call, GuestFile& file, const SocketAddress& address) override;
  Outcome shut_down(int) override { return peer_ ? Outcome::answer(0) : Outcome::fail(ENOTCONN); }
  int queued(unsigned long, const GuestFile&) const override { return 0; }
  bool needs_corrected_events() const override { return false; }
  std::string describe() const override { return "a raw socket"; }
  std::optional<long> receive(Call&, GuestFile&, const Transfer&) override { refuse_transfer(); }
  std::optional<long> send(Call&, GuestFile&, const Transfer&) override { refuse_transfer(); }

 private:
  void on_guest(unsigned events) override;
  [[noreturn]] void refuse_transfer() const;
};

}  // namespace vgrid
