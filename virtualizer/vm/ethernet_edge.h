// Where a real Ethernet meets the grid, which carries only IP. It answers ARP for all of the grid, and mends
// what offloading and ns-3 leave undone.
#pragma once

#include <deque>
#include <map>

#include "core/raw_port.h"
#include "core/units.h"
#include "virtualizer/vm/frame_socket.h"

namespace vgrid::vm {

class EthernetEdge {
 public:
  /// `send` puts a frame on the Ethernet.
  EthernetEdge(RawPort& port, Bytes mtu, std::function<void(std::string frame)> send);
  EthernetEdge(const EthernetEdge&) = delete;

  void learn(Ipv4 address, const Mac& mac);
  /// Takes a frame from the Ethernet. Any but ARP and IPv4 is dropped.
  void take(std::string_view frame);

 private:
  void take_arp(std::string_view message);
  void take_ip(std::string_view packet, const Mac& sender);
  void hand_out(std::string packet);
  void send(const Mac& to, std::uint16_t type, std::string_view payload) const;
  void send_arp(int operation, Ipv4 from, const Mac& to_mac, Ipv4 to) const;

  RawPort& port_;
  Bytes mtu_;
  std::function<void(std::string)> send_;
  std::map<Ipv4, Mac> neighbours_;
  /// The last packets for addresses that have not answered yet.
  std::deque<std::string> unresolved_;
};

}  // namespace vgrid::vm
