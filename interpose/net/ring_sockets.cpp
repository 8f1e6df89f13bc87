// What TCP and UDP sockets offer on the fast path, and how they learn of its use.
#include <netinet/udp.h>

#include "interpose/net/datagram_socket.h"
#include "interpose/net/host_sockets.h"
#include "interpose/net/stream_socket.h"
#include "interpose/vdso/socket_ring.h"

namespace vgrid {

using fast::SocketRing;

bool Socket::may_poll() const { return sockets_.shows_true_events(); }

// What is offered must leave the socket writable, as the pair then shows it.
StreamSocket::Offer StreamSocket::offer(std::size_t) const {
  constexpr std::size_t kLittleRoom = 2048;
  Offer offer{.is_stream = true};
  if (phase_ != Phase::connected || error_ || is_error_noted_) return offer;
  const Stream& stream = *pump_.stream();
  if (stream.received().empty() && low_water_mark() == 1) offer.unread = pump_.unread();
  if (pump_.is_corked() || pump_.is_padded() || pump_.guest.has_written || pump_.guest.shut_for_writing)
    return offer;
  const std::size_t early = pump_.early_bytes();
  offer.room = stream.is_writable(early + SocketRing::kMostBytesSent) ? SocketRing::kMostBytesSent
               : stream.is_writable(early + kLittleRoom)              ? kLittleRoom
                                                                      : 0;
  return offer;
}

StreamSocket::Effect StreamSocket::note_sent(std::string_view data, std::string_view) {
  if (phase_ != Phase::connected) return nullptr;
  return [this, early = pump_.add_early(data), kept = shared_from_this()] {
    early->is_due = true;
    if (phase_ == Phase::connected) pump();
  };
}

StreamSocket::Effect StreamSocket::note_received(std::size_t size) {
  return [this, size = pump_.take_unread(size), pair = inode(), kept = shared_from_this()] {
    if (pump_.stream() && inode() == pair && size > 0) pump_.stream()->note_read(size);
  };
}

// Whether a datagram can be sent depends on where it goes. So the fast path may only repeat what has worked.
void DatagramSocket::note_destination(std::string_view address, const Unsent& unsent) {
  if (std::exchange(network_changes_seen_, sockets_.network_changes) != sockets_.network_changes)
    destinations_.clear();
  const std::uint64_t key = fast::destination_key(address.data(), address.size());
  if (unsent.settings.may_fragment && unsent.settings.segment_size == 0 &&
      destinations_.size() < SocketRing::kMostDestinations && std::ranges::count(destinations_, key) == 0)
    destinations_.push_back(key);
}

DatagramSocket::Offer DatagramSocket::offer(std::size_t most_datagrams) const {
  Offer offer;
  if (kind_.type != SOCK_DGRAM || kind_.protocol != IPPROTO_UDP || needs_corrected_events() || is_retired() ||
      shut_for_reading_ || shut_for_writing_)
    return offer;
  for (const Datagram& datagram : datagrams_) {
    if (offer.datagrams.size() == most_datagrams || datagram.data.size() > SocketRing::kLargestDatagram ||
        !control_messages_for(datagram, kind_.family, options_, network()).empty())
      break;
    offer.datagrams.push_back({datagram.data, encode_address(kind_.family, datagram.ends.remote)});
  }
  if (corked_ || room_.pending() || network_changes_seen_ != sockets_.network_changes ||
      sockets_.transport().has_filter())
    return offer;
  // A datagram is charged at most twice its size and that of an empty one. Half of the buffer must stay free.
  const std::size_t taken = unsent_charge_ + 2 * SocketRing::kMostCalls * charge_for(0);
  const std::size_t half = options_[{SOL_SOCKET, SO_SNDBUF}] / 2;
  offer.room = std::min<std::size_t>((half - std::min(half, taken)) / 2, SocketRing::kMostBytesSent);
  offer.destinations = destinations_;
  return offer;
}

// If the network has changed since the start of the turn, the datagram may be lost, as it could be on the
// way.
DatagramSocket::Effect DatagramSocket::note_sent(std::string_view data, std::string_view destination) {
  try {
    Unsent unsent = begin_datagram(destination, {});
    unsent.data = data;
    return [this, unsent = std::move(unsent), kept = shared_from_this()] {
      try {
        transmit(unsent);
        unsent_charge();
      } catch (const CallError&) {
        destinations_.clear();
      }
    };
  } catch (const CallError&) {
    destinations_.clear();
    return nullptr;
  }
}

DatagramSocket::Effect DatagramSocket::note_received(std::size_t) {
  if (datagrams_.empty()) return nullptr;
  charged_ -= charge_for(datagrams_.front().data.size());
  last_arrival_ = datagrams_.front().arrived;
  datagrams_.pop_front();
  note_token_taken();
  show_waiting(datagrams_.size());
  return nullptr;
}

}  // namespace vgrid
