// What ARP would tell a host of the others at its site. Its packets are not carried, so a neighbour that is
// up is known at once. One that is down is given up when Linux would give it up.
#pragma once

#include <unordered_map>

#include "netsim/network.h"

namespace vgrid {

class Neighbours {
 public:
  /// Is given the datagrams that were sent to the neighbour meanwhile.
  using Failure = std::function<void(Ipv4 neighbour, const std::vector<IpPacket>& undelivered)>;

  Neighbours(Network& network, NodeId id, Failure failed)
      : network_(network), id_(id), failed_(std::move(failed)) {}

  void note_heard(Ipv4 address) { last_heard_[address.bits] = network_.events().now(); }
  /// `datagram` is null for TCP.
  void note_sent(Ipv4 address, const IpPacket* datagram);
  void forget_all();

 private:
  struct Search {
    explicit Search(EventQueue& events, Owner owner) : timeout(events, owner) {}
    Timer timeout;
    std::vector<IpPacket> undelivered;
  };

  bool is_dead_neighbour(Ipv4 address);
  void give_up(Ipv4 address);

  Network& network_;
  NodeId id_;
  Failure failed_;
  std::unordered_map<std::uint32_t, Instant> last_heard_;
  std::map<Ipv4, Search> searches_;
};

}  // namespace vgrid
