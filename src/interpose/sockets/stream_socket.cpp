// The calls on a TCP socket. stream_pump.cpp moves its bytes.
#include "interpose/sockets/stream_socket.h"

#include <fcntl.h>
#include <fmt/format.h>
#include <linux/sockios.h>
#include <netinet/in.h>
#include <poll.h>
#include <sys/ioctl.h>

#include "interpose/calls/blocking.h"
#include "interpose/files/replacing.h"
#include "interpose/guest_host.h"
#include "interpose/sockets/tcp_info.h"
#include "interpose/transfer.h"

namespace vgrid {
namespace {

/// Linux's somaxconn.
constexpr unsigned kLongestBacklog = 4096;

void copy_timeouts(int from, int to) {
  for (const int name : {SO_RCVTIMEO, SO_SNDTIMEO}) {
    timeval value{};
    socklen_t size = sizeof value;
    if (getsockopt(from, SOL_SOCKET, name, &value, &size) == 0)
      setsockopt(to, SOL_SOCKET, name, &value, size);
  }
}

}  // namespace

StreamSocket::StreamSocket(GuestHost& host, const Kind& kind) : Socket(host, kind) {
  host.sockets.misshown.insert(this);
}

void StreamSocket::listen(Call& call, GuestFile& file, int backlog) {
  // A listener that was shut down can listen again.
  if (phase_ == Phase::ended && !peer_) return listen(call, renew(call, file), backlog);
  if (phase_ != Phase::fresh && phase_ != Phase::listening) throw CallError{EINVAL};
  backlog_ = std::min(static_cast<unsigned>(backlog), kLongestBacklog);
  if (phase_ == Phase::listening) return;
  ensure_port();
  if (!host_.sockets.ports(IPPROTO_TCP).is_free_for(*this)) throw CallError{EADDRINUSE};
  phase_ = Phase::listening;
  forbid_writing(file.fd(), true);
  host_.sockets.announce(local_.port);
}

void StreamSocket::enqueue(const Ends& ends, std::unique_ptr<Stream> stream) {
  const Duration patience = options_[{IPPROTO_TCP, TCP_DEFER_ACCEPT}] * 1s;
  if (patience == 0s || !stream->received().empty()) return offer(ends, std::move(stream));
  stream->observe([this, ends, &waiting = *stream] {
    if (!waiting.received().empty() || waiting.peer_finished() || waiting.error()) end_deferral(ends);
  });
  Deferred& deferred =
      deferred_[ends] = {std::move(stream), std::make_unique<Timer>(worker().events, host_.facts().owner)};
  deferred.timeout->set(later(host_.now(), patience), [this, ends] { end_deferral(ends); });
}

void StreamSocket::end_deferral(Ends ends) {
  if (auto entry = deferred_.extract(ends)) offer(ends, std::move(entry.mapped().stream));
}

void StreamSocket::offer(const Ends& ends, std::unique_ptr<Stream> stream) {
  arrivals_.push_back({ends, std::move(stream)});
  show_waiting(arrivals_.size());
  host_.scheduler.activity();
}

long StreamSocket::accept(Call& call, GuestFile& file, int flags, Endpoint& peer) {
  if (phase_ != Phase::listening) return -EINVAL;
  if (arrivals_.empty()) return -EAGAIN;
  const auto child = std::make_shared<StreamSocket>(host_, kind_);
  const Fd guest_end = child->open(flags & SOCK_NONBLOCK);
  copy_timeouts(file.fd(), guest_end.get());
  const int number = call.give(guest_end, flags & SOCK_CLOEXEC);
  if (number < 0) return number;
  Arrival arrival = std::move(arrivals_.front());
  arrivals_.pop_front();
  show_waiting(arrivals_.size(), &file);
  child->note_user(call.thread().process, number);
  child->options_ = options_;
  child->local_ = arrival.ends.local;
  child->peer_ = peer = arrival.ends.remote;
  child->phase_ = Phase::connected;
  child->share_listeners_port();
  child->client_ = worker().jobs.take_client(host_.facts().address, arrival.ends);
  call.thread().last_connection = child;
  child->record_ = host_.chronicle.begin_connection(call.process(), arrival.ends, false);
  child->record_.established = call.now();
  child->attach(std::move(arrival.stream));
  return number;
}

Outcome StreamSocket::connect(Call& call, GuestFile& file, const SocketAddress& address) {
  if (address.family == AF_UNSPEC) {
    if (stream_) stream_->abort();
    if (phase_ != Phase::fresh) renew(call, file);
    return Outcome::answer(0);
  }
  if ((phase_ == Phase::failed && !connect_unreported_) || (phase_ == Phase::ended && !peer_))
    return connect(call, renew(call, file), address);
  const bool begins = phase_ == Phase::fresh;
  if (begins) begin_connecting(call, file, address);
  if (phase_ == Phase::connecting) {
    return wait_for_file(call, file, POLLOUT, 0, begins || file.blocks() ? EINPROGRESS : EALREADY);
  }
  if (!std::exchange(connect_unreported_, false)) return Outcome::fail(EISCONN);
  if (phase_ != Phase::failed) return Outcome::answer(0);
  const int error = take_error(file);
  return Outcome::fail(error ? error : ECONNABORTED);
}

void StreamSocket::begin_connecting(const Call& call, GuestFile& file, const SocketAddress& address) {
  const Endpoint to = destination(address);
  Ends ends{{source_towards(to.address)}, to};
  ensure_port(ends);
  ends.local.port = local_.port;
  if (host_.sockets.transport().in_use(ends) || ends.local == ends.remote) throw CallError{EADDRNOTAVAIL};
  local_ = ends.local;
  peer_ = to;
  phase_ = Phase::connecting;
  connect_unreported_ = true;
  forbid_writing(file.fd(), false);
  record_ = host_.chronicle.begin_connection(call.process(), ends, true);
  if (const Process& process = call.process(); process.client || !process.lineage->is_service) {
    worker().jobs.add(
        {to.address.is_loopback() ? host_.facts().address : to.address, {to, local_}, process.instance()});
  }
  attach(host_.sockets.transport().connect(ends, options_.for_stream()));
}

// A pair that has shown a failure cannot be opened again, so the guest gets a new one under the same number.
GuestFile& StreamSocket::renew(Call& call, GuestFile& file) {
  finish(Phase::fresh);
  const Fd guest_end = open(!file.blocks());
  copy_timeouts(file.fd(), guest_end.get());
  replace_file_of_guest(call, file, guest_end);
  local_ = asked_;
  peer_.reset();
  error_ = 0;
  progress_ = {};
  host_.sockets.misshown.insert(this);
  const int number = file.number();
  call.return_files();
  return call.file(number);
}

Outcome StreamSocket::shut_down(int how) {
  if (phase_ == Phase::listening && how == SHUT_WR) return Outcome::answer(0);
  if (phase_ == Phase::listening || phase_ == Phase::connecting) {
    finish(Phase::ended);
    return Outcome::answer(0);
  }
  if (phase_ != Phase::connected) return Outcome::fail(ENOTCONN);
  progress_.guest_shut_for_reading = progress_.guest_shut_for_reading || how != SHUT_WR;
  progress_.guest_shut_for_writing = progress_.guest_shut_for_writing || how != SHUT_RD;
  return Outcome::pass();
}

std::optional<long> StreamSocket::receive(Call& call, GuestFile& file, const Transfer& transfer) {
  if (transfer.flags & MSG_OOB) return -EINVAL;
  if ((transfer.flags & MSG_ERRQUEUE) || phase_ == Phase::connecting) return -EAGAIN;
  if (phase_ == Phase::fresh || phase_ == Phase::listening) return -ENOTCONN;
  call.thread().last_connection = weak_from_this();
  // What arrived before a reset is read first, and so is the end of the stream.
  if (error_ && is_retired() && file.unread() == 0)
    return call.progress > 0 || error_ == EPIPE ? 0 : -take_error(file);
  const bool has_more = stream_ && !stream_->received().empty() && transfer.size > file.unread();
  const bool is_unlike_pair = (transfer.flags & MSG_TRUNC) || low_water_mark() > 1;
  if (has_more || (is_unlike_pair && transfer.size > 0)) return copy_to_guest(call, file, transfer);
  return std::nullopt;
}

std::optional<long> StreamSocket::send(Call& call, GuestFile& file, const Transfer& transfer) {
  if (transfer.flags & MSG_OOB) refuse("TCP urgent data", EOPNOTSUPP);
  if (transfer.flags & MSG_FASTOPEN) return -EOPNOTSUPP;
  if (error_ && call.progress == 0) return -take_error(file);
  if (phase_ == Phase::connecting) return -EAGAIN;
  if (phase_ != Phase::connected || progress_.error_noted) return -EPIPE;
  if ((transfer.flags & MSG_MORE) || progress_.corked_through) {
    const std::size_t corked = transfer.flags & MSG_MORE ? transfer.size - call.progress : 0;
    progress_.corked_through = record_.sent.count + unpumped() + corked;
    configure_stream();
  }
  return std::nullopt;
}

void StreamSocket::configure_stream() {
  StreamOptions options = options_.for_stream();
  options.cork = options.cork || progress_.corked_through;
  stream_->configure(options);
}

int StreamSocket::take_error(GuestFile& file) {
  // The pair's own error, which only made poll report one, goes too.
  file.socket_option(SO_ERROR);
  return Socket::take_error(file);
}

unsigned StreamSocket::corrected_events(unsigned events) const {
  return events | (error_ ? POLLERR : 0) | (phase_ == Phase::fresh ? POLLHUP : 0);
}

void StreamSocket::set_option(OptionName option, std::string_view value) {
  Socket::set_option(option, value);
  if (linger_time()) host_.sockets.may_linger = true;
  if (!stream_) return;
  // Both of these push out what MSG_MORE has held back.
  if (option == OptionName{IPPROTO_TCP, TCP_NODELAY} || option == OptionName{IPPROTO_TCP, TCP_CORK})
    progress_.corked_through.reset();
  configure_stream();
  pump();
}

std::string StreamSocket::get_option(OptionName option, GuestFile& file) {
  const StreamStatistics statistics = stream_ ? stream_->statistics() : last_statistics_;
  if (option == kTcpInfo) {
    return encode_tcp_info(
        {phase_ == Phase::listening, phase_ == Phase::connecting, phase_ == Phase::connected,
         progress_.sent_end, stream_ && stream_->peer_finished(), arrivals_.size(), backlog_},
        statistics);
  }
  if (option == kTcpSegmentSize)
    return std::string(bytes_of(statistics.segment_size ? statistics.segment_size : 536));
  if (option == OptionName{SOL_SOCKET, SO_SNDBUF} && stream_ && !options_.for_stream().send_buffer) {
    return std::string(bytes_of(static_cast<int>(statistics.send_buffer.count)));
  }
  return Socket::get_option(option, file);
}

int StreamSocket::queued(unsigned long request, const GuestFile& file) const {
  if (phase_ == Phase::listening) throw CallError{EINVAL};
  const bool flowing = phase_ == Phase::connected;
  if (request == FIONREAD)
    return static_cast<int>(file.unread() + (flowing ? stream_->received().size() : 0));
  if (!flowing) return 0;
  const StreamStatistics statistics = stream_->statistics();
  return static_cast<int>(unpumped() +
                          (request == SIOCOUTQ ? statistics.unacknowledged : statistics.unsent).count);
}

std::optional<Duration> StreamSocket::linger_time() const {
  const linger& setting = options_.lingering();
  if (!setting.l_onoff || setting.l_linger == 0) return std::nullopt;
  return static_cast<unsigned>(setting.l_linger) * 1s;
}

bool StreamSocket::is_lingering() const {
  return stream_ && (poll_now(worker_end(), 0) & POLLHUP) &&
         (!progress_.sent_end || stream_->statistics().unacknowledged.count > 0);
}

void StreamSocket::hand_in() const {
  if (!stream_ || worker().is_stopping) return;
  ConnectionRecord record = record_;
  record.retransmissions = stream_->statistics().retransmissions;
  record.error = stream_->error();
  worker().recorder.measured(record);
}

std::string StreamSocket::describe() const {
  if (phase_ == Phase::listening) return "TCP " + endpoint_text(local_);
  if (!peer_) return "an unconnected TCP socket";
  const auto name = host_.model.names().look_up(peer_->address);
  return "TCP to " + (name ? fmt::format("{}:{}", name->full, peer_->port) : endpoint_text(*peer_));
}

}  // namespace vgrid
