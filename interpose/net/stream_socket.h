// The stand-in for a TCP socket. The worker copies what the guest writes straight into a Stream. What arrives
// waits in the pair, where the guest polls and reads it natively, unless a reader is already waiting for it.
#pragma once

#include "interpose/net/accept_queue.h"
#include "interpose/net/socket.h"
#include "interpose/net/stream_pump.h"
#include "interpose/task/guest_file.h"

namespace vgrid {

class StreamSocket : public Socket {
 public:
  StreamSocket(HostSockets& sockets, const Kind& kind);

  void listen(Call& call, GuestFile& file, int backlog);
  bool has_room() const { return arrivals_.has_room(); }
  void enqueue(const FourTuple& ends, std::unique_ptr<Stream> stream);
  /// Gives the guest the oldest connection. Returns its descriptor, or minus an errno.
  long accept(Call& call, GuestFile& file, int flags, Endpoint& peer);

  /// How long `close` may wait for the peer to acknowledge everything, by SO_LINGER.
  std::optional<Duration> linger_time() const;
  /// Whether the guest has closed the socket, and the peer has yet to acknowledge some of it.
  bool is_lingering() const;

  /// Whether a write that `send` has allowed must go by `copy_from_guest`, which takes as much as fits.
  bool needs_copy() const { return !pump_.has_backlog() && !pump_.guest.shut_for_writing; }
  void copy_from_guest(Call& call, const GuestFile& file, const Transfer& transfer);
  std::size_t room(const GuestFile& file) override;
  void note_written(const GuestFile& file) override;

  StreamStatistics statistics() const;
  /// Even before it is connected.
  std::optional<FourTuple> ends() const {
    return peer_ ? std::optional(FourTuple{local_, *peer_}) : std::nullopt;
  }

  bool is_listening() const override { return phase_ == Phase::listening; }
  Outcome connect(Call& call, GuestFile& file, const SocketAddress& address) override;
  Outcome shut_down(int how) override;
  std::optional<Endpoint> peer() const override { return phase_ == Phase::connected ? peer_ : std::nullopt; }
  void set_option(OptionName option, std::string_view value) override;
  std::string get_option(OptionName option, GuestFile& file) override;
  int queued(unsigned long request, const GuestFile& file) const override;
  std::string describe() const override;
  unsigned corrected_events(unsigned events) const override;
  bool needs_corrected_events() const override { return phase_ == Phase::fresh; }
  bool shows_arrivals(const GuestFile& file) const override {
    return low_water_mark() == 1 && in_pair(file) == 0;
  }
  std::optional<InstanceId> client() const override {
    return phase_ == Phase::connected ? client_ : std::nullopt;
  }
  void flush() const override { pump_.flush_record(); }
  std::optional<long> receive(Call& call, GuestFile& file, const Transfer& transfer) override;
  std::optional<long> send(Call& call, GuestFile& file, const Transfer& transfer) override;

  // ring_sockets.cpp
  Offer offer(std::size_t most_datagrams) const override;
  Effect note_sent(std::string_view data, std::string_view destination) override;
  Effect note_received(std::size_t size) override;

 private:
  enum class Phase { fresh, listening, connecting, connected, failed, ended };

  void on_guest(unsigned events) override;
  int take_error(GuestFile& file) override;
  void begin_connecting(const Call& call, GuestFile& file, const SocketAddress& address);
  /// Returns the file that takes the place of `file`.
  GuestFile& renew(Call& call, GuestFile& file);
  std::size_t low_water_mark() const;
  long copy_to_guest(Call& call, GuestFile& file, const Transfer& transfer);
  void attach(std::unique_ptr<Stream> connected, const ConnectionRecord& record);
  std::size_t in_pair(const GuestFile& file) const {
    return pump_.stream() && !pump_.has_unread() ? 0 : file.unread();
  }
  bool has_nothing_to_read() const;
  bool hand_to_reader();
  void pump();
  void finish(Phase last);

  Phase phase_ = Phase::fresh;
  StreamPump pump_;
  AcceptQueue arrivals_;
  std::optional<InstanceId> client_;
  /// The thread that has last begun to wait in a read. While the timer is pending, it is on its way.
  std::weak_ptr<Thread> reader_;
  Timer after_reader_;
  /// A `connect` has begun whose result no later one has returned.
  bool connect_unreported_ = false;
  /// The stream's error has been copied to `error_`, where the guest gets it only once.
  bool is_error_noted_ = false;
};

}  // namespace vgrid
