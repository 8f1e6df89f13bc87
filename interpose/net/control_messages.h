// The control messages of datagram sockets, as cmsg(3) lays them out.
#pragma once

#include "interpose/net/packets.h"
#include "interpose/net/socket_options.h"

namespace vgrid {

/// A datagram in a socket's queue.
struct Datagram {
  FourTuple ends;
  std::string data;
  std::uint8_t time_to_live;
  std::uint8_t type_of_service = 0;
  Interface interface = Interface::eth0;
  /// Set in the queue of errors.
  std::optional<IcmpFault> fault;
  /// Since 1970.
  Duration arrived{};
  /// How many the socket had had no room for by then.
  std::uint32_t dropped = 0;
};

/// The messages that a socket's options ask for with a datagram.
std::string control_messages_for(const Datagram& datagram, int family, const SocketOptions& options,
                                 const HostNetwork& host);
/// For SO_TIMESTAMP and SO_TIMESTAMPNS. Empty with neither.
std::string timestamp_message(Duration date, bool in_microseconds, bool in_nanoseconds);
void add_control_message(std::string& messages, int level, int type, std::string_view data);

/// How a datagram is to be sent.
struct SendSettings {
  /// Any address, if it is the socket's usual one.
  IpAddress source;
  /// The index of the interface for a packet to a group, or 0.
  int interface;
  int time_to_live;
  int type_of_service;
  /// If it is not zero, the data is cut into datagrams of this size.
  std::size_t segment_size;
  /// Whether the host may, and whether routers may.
  bool may_fragment;
  bool may_be_fragmented;
  bool heeds_path_mtu;

  /// The socket's options, as the call's control messages change them. Throws CallError for a bad message.
  static SendSettings of(const SocketOptions& options, IpAddress to, std::string_view messages);
};

}  // namespace vgrid
