// The stand-in for a UDP or ICMP socket. Datagrams have addresses, so they are queued here and copied by the
// worker; the pair only shows poll whether one waits.
#pragma once

#include <deque>

#include "interpose/net/control_messages.h"
#include "interpose/net/packets.h"
#include "interpose/net/socket.h"

namespace vgrid {

class DatagramSocket : public Socket {
 public:
  DatagramSocket(HostSockets& sockets, const Kind& kind);
  ~DatagramSocket() override;

  void take(Datagram datagram);
  void take_fault(const IcmpFault& fault);
  /// Whether ICMP_FILTER lets this type reach a raw socket.
  bool lets_through(int type) const { return type >= 32 || (filtered_types_ >> type & 1) == 0; }

  /// The date at which the datagram that was received last had arrived.
  std::optional<Duration> last_arrival() const { return last_arrival_; }

  Outcome connect(Call& call, GuestFile& file, const SocketAddress& address) override;
  Outcome shut_down(int how) override;
  void set_option(OptionName option, std::string_view value) override;
  int queued(unsigned long request, const GuestFile& file) const override;
  std::string describe() const override;
  unsigned corrected_events(unsigned events) const override;
  bool needs_corrected_events() const override { return error_ != 0 || !faults_.empty(); }
  bool is_datagram_socket() const override { return true; }
  std::optional<long> receive(Call& call, GuestFile& file, const Transfer& transfer) override;
  std::optional<long> send(Call& call, GuestFile& file, const Transfer& transfer) override;

 private:
  struct Unsent {
    FourTuple ends;
    SendSettings settings;
    std::string data;
  };

  void on_guest(unsigned events) override;
  int take_error(GuestFile& file) override;
  void show(const GuestFile* guest_end = nullptr);
  Unsent begin_datagram(const Call& call, const Transfer& transfer);
  Endpoint destination_of(const Call& call, const Transfer& transfer) const;
  IpPacket packet_for(const FourTuple& ends, std::string data) const;
  bool wants_errors(const FourTuple& ends) const;
  void check_size(const Unsent& unsent, std::size_t size);
  void transmit(const Unsent& unsent);
  /// What its datagrams that have yet to leave the host take of the send buffer.
  std::size_t unsent_charge();
  void show_room(const GuestFile& file);
  void await_room();

  std::deque<Datagram> datagrams_;
  std::deque<Datagram> faults_;
  /// What the queues would take of Linux's receive buffer.
  std::size_t charged_ = 0;
  std::uint32_t dropped_ = 0;
  std::optional<Duration> last_arrival_;
  /// What MSG_MORE or UDP_CORK holds back.
  std::optional<Unsent> corked_;
  /// When each of those will have left, and its charge.
  std::deque<std::pair<Instant, std::size_t>> departures_;
  std::size_t unsent_charge_ = 0;
  /// Pending while the guest's end is not writable.
  Timer room_;
  std::uint32_t filtered_types_ = 0;
  bool shut_for_reading_ = false;
  bool shut_for_writing_ = false;
};

}  // namespace vgrid
