// The stand-in for a TCP socket. The guest reads and writes its end of the pair natively, and the worker
// pumps the other end to and from a Stream, only as fast as each side takes it.
#pragma once

#include <deque>
#include <set>

#include "core/event_queue.h"
#include "core/measurements.h"
#include "interpose/guest_file.h"
#include "interpose/sockets/socket.h"

namespace vgrid {

class StreamSocket : public Socket {
 public:
  StreamSocket(GuestHost& host, const Kind& kind);

  void listen(Call& call, GuestFile& file, int backlog);
  bool has_room() const { return arrivals_.size() <= backlog_; }
  void enqueue(const Ends& ends, std::unique_ptr<Stream> stream);
  /// Gives the guest the oldest connection. Returns its descriptor, or minus an errno.
  long accept(Call& call, GuestFile& file, int flags, Endpoint& peer);

  /// How long `close` may wait for the peer to acknowledge everything, by SO_LINGER.
  std::optional<Duration> linger_time() const;
  /// Whether the guest has closed the socket, and the peer has yet to acknowledge some of it.
  bool is_lingering() const;

  /// Whether a write could only succeed or wait, and would change nothing else.
  bool is_sound() const {
    return phase_ == Phase::connected && !error_ && !progress_.error_noted && !progress_.corked_through;
  }
  /// Leaves the last bytes that the guest has written in the pair, as long as the result lives.
  std::shared_ptr<void> hold_back(std::size_t size);

  bool is_listening() const override { return phase_ == Phase::listening; }
  Outcome connect(Call& call, GuestFile& file, const SocketAddress& address) override;
  Outcome shut_down(int how) override;
  std::optional<Endpoint> peer() const override { return phase_ == Phase::connected ? peer_ : std::nullopt; }
  void set_option(OptionName option, std::string_view value) override;
  std::string get_option(OptionName option, GuestFile& file) override;
  int queued(unsigned long request, const GuestFile& file) const override;
  std::string describe() const override;
  unsigned corrected_events(unsigned events) const override;
  bool is_misshown() const override { return phase_ == Phase::fresh; }
  bool shows_arrivals(const GuestFile& file) const override {
    return low_water_mark() == 1 && file.unread() == 0;
  }
  std::optional<InstanceId> client() const override {
    return phase_ == Phase::connected ? client_ : std::nullopt;
  }
  void hand_in() const override;
  std::optional<long> receive(Call& call, GuestFile& file, const Transfer& transfer) override;
  std::optional<long> send(Call& call, GuestFile& file, const Transfer& transfer) override;

 private:
  enum class Phase { fresh, listening, connecting, connected, failed, ended };
  /// How far one connection has come towards its end.
  struct Progress {
    bool guest_has_written = false;
    bool guest_shut_for_reading = false;
    bool guest_shut_for_writing = false;
    bool hung_up = false;
    bool sent_end = false;
    bool passed_on_end = false;
    bool error_noted = false;
    /// The offset in the stream up to which the guest has sent with MSG_MORE. A byte beyond it uncorks.
    std::optional<std::uint64_t> corked_through;
  };
  struct Arrival {
    Ends ends;
    std::unique_ptr<Stream> stream;
  };
  /// A connection that TCP_DEFER_ACCEPT keeps from `accept` until it brings data.
  struct Deferred {
    std::unique_ptr<Stream> stream;
    std::unique_ptr<Timer> timeout;
  };

  void on_guest(unsigned events) override;
  int take_error(GuestFile& file) override;
  void begin_connecting(const Call& call, GuestFile& file, const SocketAddress& address);
  /// Returns the file that takes the place of `file`.
  GuestFile& renew(Call& call, GuestFile& file);
  void offer(const Ends& ends, std::unique_ptr<Stream> stream);
  void end_deferral(Ends ends);
  std::size_t low_water_mark() const;
  long copy_to_guest(Call& call, GuestFile& file, const Transfer& transfer);
  void note_received(std::size_t size);
  void attach(std::unique_ptr<Stream> stream);
  void configure_stream();
  std::size_t unpumped() const;
  void pump();
  void pump_to_guest();
  void pump_from_guest();
  void finish(Phase last);

  Phase phase_ = Phase::fresh;
  std::unique_ptr<Stream> stream_;
  StreamStatistics last_statistics_;
  std::deque<Arrival> arrivals_;
  std::map<Ends, Deferred> deferred_;
  std::size_t backlog_ = 0;
  std::optional<InstanceId> client_;
  /// A `connect` has begun whose result no later one has returned.
  bool connect_unreported_ = false;
  Progress progress_;
  /// The offsets in the stream at which bytes are held back.
  std::multiset<std::uint64_t> holds_;
  /// Of `stream_`.
  ConnectionRecord record_{};
};

}  // namespace vgrid
