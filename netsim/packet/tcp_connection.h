// ns-3's TCP socket, mended to behave as Linux's does where programs can tell.
//
// ns-3 keeps the handshake, the segments and their options, the buffers and retransmission. Three
// files override the rest:
//   tcp_connection.cpp  opening, closing and resets
//   tcp_sender.cpp      when a segment may leave, and what an acknowledgement means
//   tcp_receiver.cpp    the window and when to acknowledge
//
// ns-3's closing states lose data and stall, so the socket never enters them. A FIN takes one sequence
// number, just as a byte does, so inside ns-3 it is one last byte of the stream. That byte becomes the FIN
// flag on the way out, and the flag a byte on the way in.
#pragma once

#include <netinet/tcp.h>
#include <ns3/ipv4-end-point.h>
#include <ns3/tcp-socket-base.h>

#include <deque>

#include "core/event_queue.h"
#include "core/transport.h"
#include "netsim/tcp/congestion_control.h"
#include "netsim/tcp/keepalive.h"
#include "netsim/tcp/linux_rules.h"
#include "netsim/tcp/receive_buffer.h"

namespace vgrid::packet {

class TcpStack;
class Wire;

class TcpConnection : public ns3::TcpSocketBase {
 public:
  TcpConnection(TcpStack& stack, const FourTuple& ends);

  /// ns-3 sets its attributes after the constructor, so ours come in a second step.
  void set_up(const StreamOptions& options);
  void call_peer();
  void answer_peer(ns3::Ptr<ns3::Packet> syn, const ns3::Ipv4Header& ip);
  void receive(ns3::Ptr<ns3::Packet> packet, const ns3::Ipv4Header& ip, const tcphdr& fixed);
  /// Leaves the stack without a word to the peer.
  void end(int error);
  /// The program has closed its socket.
  void abandon();
  const FourTuple& ends() const { return ends_; }

  // As in Stream.
  void observe(std::function<void()> changed) { changed_ = std::move(changed); }
  void configure(const StreamOptions& options);
  bool established() const { return m_connected; }
  int error() const { return error_; }
  StreamStatistics statistics() const;
  std::size_t send_room() const;
  void send(std::string_view bytes);
  void finish_sending();
  std::string_view received() const { return inbox_.content(); }
  void consume(std::size_t size);
  bool peer_finished() const { return peer_finished_; }
  void abort();

 private:
  using Sequence = ns3::SequenceNumber32;
  struct Sent {
    Sequence end;
    Instant at;
  };

  Instant now() const { return events_.now(); }
  std::uint32_t segment() const { return m_tcb->m_segmentSize; }
  std::uint32_t unsent() const;
  /// Ends a finished connection, and tells the sockets.
  void conclude();
  void amend_segment(ns3::Ptr<const ns3::Packet> packet, const ns3::TcpHeader& header,
                     ns3::Ptr<const TcpSocketBase>);
  void watch_silence();
  ns3::Ptr<TcpSocketBase> Fork() override { return this; }
  void CompleteFork(ns3::Ptr<ns3::Packet>, const ns3::TcpHeader& syn, const ns3::Address&,
                    const ns3::Address&) override;
  void SendEmptyPacket(std::uint8_t flags) override;

  void push();
  void send_probe();
  void watch_tail();
  void probe_tail();
  /// Null for loopback, and while there is no route.
  const Wire* first_hop() const;
  bool own_queue_is_full() const;
  std::uint32_t AvailableWindow() const override;
  std::uint32_t SendDataPacket(Sequence sequence, std::uint32_t size, bool with_ack) override;
  void UpdateRttHistory(const Sequence& sequence, std::uint32_t size, bool repeated) override;
  void EstimateRtt(const ns3::TcpHeader& header) override;
  void ProcessAck(const Sequence& ack, bool, std::uint32_t delivered, const Sequence& old_head) override;
  void ReTxTimeout() override;
  void PersistTimeout() override;

  std::uint32_t promised_window() const;
  std::uint32_t open_window() const;
  std::uint16_t AdvertisedWindowSize(bool scale) const override;
  void ReceivedData(ns3::Ptr<ns3::Packet> packet, const ns3::TcpHeader& header) override;
  void DelAckTimeout() override;

  TcpStack& stack_;
  EventQueue& events_;
  FourTuple ends_;
  ns3::Ipv4EndPoint end_point_;
  StreamOptions options_;
  std::function<void()> changed_;
  bool handed_over_ = false;
  bool abandoned_ = false;
  bool ended_ = false;
  int error_ = 0;
  tcp::KeepaliveClock keepalive_;
  Timer silence_;

  bool finishing_ = false;
  tcp::CongestionControl congestion_;
  std::size_t widest_window_ = 0;
  std::deque<Sent> timed_;
  std::optional<Duration> fresh_round_trip_;
  std::optional<Sequence> short_segment_end_;
  Instant corked_until_{};
  Instant last_sent_{};
  Instant last_progress_{};
  std::uint32_t peak_flight_ = 0;
  Sequence peak_until_;
  int unanswered_probes_ = 0;
  std::uint32_t retransmissions_ = 0;
  Bytes acknowledged_;
  /// When each of this connection's packets in the host's own queue will have left it.
  std::deque<Instant> departures_;
  Timer push_again_;
  Timer tail_;
  /// The end of the last tail probe. There is one at a time.
  Sequence probed_until_;

  tcp::ReceiveBuffer inbox_;
  std::optional<Sequence> peer_fin_;
  bool peer_finished_ = false;
  mutable std::optional<Sequence> window_end_;
  Duration receiver_round_trip_{};
  std::optional<Instant> last_data_;
  int quick_acks_ = 0;
  /// Whether replies have been following requests closely enough to carry their acknowledgements.
  bool interactive_ = false;
  Bytes received_;
};

}  // namespace vgrid::packet
