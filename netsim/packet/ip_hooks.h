// Joins ns-3's IP to its node: the grid's own routes below it, and the node's protocols above.
#pragma once

#include <ns3/ipv4-l3-protocol.h>
#include <ns3/node.h>

namespace vgrid::packet {

class IpNode;

/// Gives `node` an IP layer that works for `owner`.
ns3::Ptr<ns3::Ipv4L3Protocol> install_ip(ns3::Node& node, IpNode& owner);

}  // namespace vgrid::packet
