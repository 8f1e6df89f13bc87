// What ARP would tell a host of the others at its site. Its packets are not carried, so a neighbour that is
// up is known at once. One that is down is given up when Linux would give it up.
#pragma once

#include <unordered_map>

#include "netsim/network.h"

namespace vgrid {

class Neighbours {
 public:
  /// Is given the datagrams that were sent to the neighbour meanwhile.
  using Failure = std::function<void(IpAddress neighbour, const std::vector<IpPacket>& undelivered)>;

  Neighbours(Network& network, NodeId id, Failure failed)
      : network_(network), id_(id), failed_(std::move(failed)) {}

  void note_heard(IpAddress address) { last_heard_[address] = network_.events().now(); }
  /// `datagram` is null for TCP.
  void note_sent(IpAddress address, const IpPacket* datagram);
  void forget_all();

 private:
  struct Search {
    explicit Search(EventQueue& events, Owner owner) : timeout(events, owner) {}
    Timer timeout;
    std::vector<IpPacket> undelivered;
  };

  bool is_dead_neighbour(IpAddress address);
  void give_up(IpAddress address);

  Network& network_;
  NodeId id_;
  Failure failed_;
  std::unordered_map<IpAddress, Instant, AddressHash> last_heard_;
  std::map<IpAddress, Search> searches_;
};

}  // namespace vgrid
