// The stand-in for a UDP, ping or raw socket. Datagrams have addresses, so they are queued here and copied by
// the worker; the pair only shows poll whether one waits.
#pragma once

#include <bitset>
#include <deque>

#include "interpose/net/control_messages.h"
#include "interpose/net/memberships.h"
#include "interpose/net/packets.h"
#include "interpose/net/socket.h"
#include "interpose/net/socket_filter.h"

namespace vgrid {

class DatagramSocket : public Socket {
 public:
  DatagramSocket(HostSockets& sockets, const Kind& kind);
  ~DatagramSocket() override;

  void take(Datagram datagram);
  /// `is_hard` is as in IcmpError.
  void take_fault(Datagram report, bool is_hard);
  /// Whether a raw socket's protocol and ICMP filter let the packet in.
  bool takes_raw(const IpPacket& packet) const;
  /// For a datagram of which each socket gets a copy: whether its addresses and groups fit.
  bool hears(const Datagram& datagram) const;
  const Memberships& memberships() const { return memberships_; }
  std::size_t charged() const { return charged_; }

  /// The date at which the datagram that was received last had arrived.
  std::optional<Duration> last_arrival() const { return last_arrival_; }

  Outcome connect(Call& call, GuestFile& file, const SocketAddress& address) override;
  Outcome shut_down(int how) override;
  void set_option(OptionName option, std::string_view value) override;
  std::string get_option(OptionName option, GuestFile& file) override;
  int queued(unsigned long request, const GuestFile& file) const override;
  std::string describe() const override;
  unsigned corrected_events(unsigned events) const override;
  bool needs_corrected_events() const override { return error_ != 0 || !faults_.empty(); }
  bool is_datagram_socket() const override { return true; }
  std::optional<long> receive(Call& call, GuestFile& file, const Transfer& transfer) override;
  std::optional<long> send(Call& call, GuestFile& file, const Transfer& transfer) override;

  // ring_sockets.cpp
  Offer offer(std::size_t most_datagrams) const override;
  Effect note_sent(std::string_view data, std::string_view destination) override;
  Effect note_received(std::size_t size) override;

 private:
  /// What Linux counts for a datagram of this size in a buffer.
  static std::size_t charge_for(std::size_t size);

  struct Unsent {
    FourTuple ends;
    SendSettings settings;
    Interface interface;
    std::string data;
  };

  void on_guest(unsigned events) override;
  int take_error(GuestFile& file) override;
  void show(const GuestFile* guest_end = nullptr);
  /// It may cut the data short.
  bool passes_filter(Datagram& datagram) const;
  /// `address` is empty for the peer.
  Unsent begin_datagram(std::string_view address, std::string_view control_messages);
  SocketAddress destination_of(std::string_view address) const;
  void note_destination(std::string_view address, const Unsent& unsent);

  /// Nothing unless the destination is a group.
  std::optional<Interface> interface_for(IpAddress to, std::int64_t number) const;
  IpAddress source_for(IpAddress to, std::optional<Interface> interface) const;
  bool writes_ip_header() const;
  IpPacket packet_for(const Unsent& unsent, std::string data) const;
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
  std::bitset<256> filtered_types_;
  Memberships memberships_;
  SocketFilter filter_;
  /// The keys of the addresses that it has sent to, since its options or the host's network last changed.
  std::vector<std::uint64_t> destinations_;
  std::uint64_t network_changes_seen_ = 0;
  bool shut_for_reading_ = false;
  bool shut_for_writing_ = false;
};

}  // namespace vgrid
