#include "interpose/net/raw_socket.h"

#include <sys/epoll.h>

namespace vgrid {

// The socket is always readable, so that a read is made and fails. A program that waited for packets would
// otherwise conclude that none had come.
Fd RawSocket::open(bool non_blocking) {
  Fd guest_end = Socket::open(non_blocking);
  show_waiting(1);
  return guest_end;
}

Outcome RawSocket::connect(Call&, GuestFile&, const SocketAddress& address) {
  local_ = asked_;
  peer_ = address.family == AF_UNSPEC ? std::nullopt : std::optional(destination(address));
  if (peer_) local_.address = source_towards(peer_->address);
  return Outcome::answer(0);
}

void RawSocket::on_guest(unsigned events) {
  if (events & EPOLLHUP) retire();
}

void RawSocket::refuse_transfer() const { refuse("raw IP other than ICMP", EOPNOTSUPP); }

}  // namespace vgrid
