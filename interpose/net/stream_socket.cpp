#include "interpose/net/stream_socket.h"

#include <fcntl.h>
#include <fmt/format.h>
#include <linux/sockios.h>
#include <netinet/in.h>
#include <poll.h>
#include <sys/epoll.h>
#include <sys/ioctl.h>

#include "interpose/net/host_sockets.h"
#include "interpose/net/memberships.h"
#include "interpose/net/replacing.h"
#include "interpose/net/tcp_info.h"
#include "interpose/task/blocking.h"
#include "interpose/task/thread.h"
#include "interpose/task/transfer.h"

namespace vgrid {
namespace {

constexpr OptionName kQuickAck{IPPROTO_TCP, TCP_QUICKACK};

void copy_timeouts(int from, int to) {
  for (const int name : {SO_RCVTIMEO, SO_SNDTIMEO}) {
    timeval value{};
    socklen_t size = sizeof value;
    if (getsockopt(from, SOL_SOCKET, name, &value, &size) == 0)
      setsockopt(to, SOL_SOCKET, name, &value, size);
  }
}

}  // namespace

StreamSocket::StreamSocket(HostSockets& sockets, const Kind& kind)
    : Socket(sockets, kind),
      pump_(host_, worker_end_handle()),
      arrivals_(worker().events, host_.facts().owner,
                [this] {
                  show_waiting(arrivals_.size());
                  host_.scheduler().activity();
                }),
      after_reader_(worker().events, host_.facts().owner) {
  sockets_.to_correct.insert(this);
}

void StreamSocket::listen(Call& call, GuestFile& file, int backlog) {
  // A listener that was shut down can listen again.
  if (phase_ == Phase::ended && !peer_) return listen(call, renew(call, file), backlog);
  if (phase_ != Phase::fresh && phase_ != Phase::listening) throw CallError{EINVAL};
  arrivals_.set_backlog(std::min<std::size_t>(static_cast<unsigned>(backlog), host_.net_settings.somaxconn));
  if (phase_ == Phase::listening) return;
  ensure_port();
  if (!sockets_.ports(IPPROTO_TCP).is_free_for(*this)) throw CallError{EADDRINUSE};
  phase_ = Phase::listening;
  forbid_writing(file.fd(), true);
  sockets_.announce(local_.port);
}

void StreamSocket::enqueue(const FourTuple& ends, std::unique_ptr<Stream> stream) {
  arrivals_.add(ends, std::move(stream), options_[{IPPROTO_TCP, TCP_DEFER_ACCEPT}] * 1s);
}

long StreamSocket::accept(Call& call, GuestFile& file, int flags, Endpoint& peer) {
  if (phase_ != Phase::listening) return -EINVAL;
  if (arrivals_.size() == 0) return -EAGAIN;
  const auto child = std::make_shared<StreamSocket>(sockets_, kind_);
  const Fd guest_end = child->open(flags & SOCK_NONBLOCK);
  copy_timeouts(file.fd(), guest_end.get());
  const int number = call.give(guest_end, flags & SOCK_CLOEXEC);
  if (number < 0) return number;
  AcceptQueue::Connection arrival = arrivals_.take();
  show_waiting(arrivals_.size(), &file);
  child->note_user(call.thread().process, number);
  child->options_ = options_;
  child->local_ = arrival.ends.local;
  child->peer_ = peer = arrival.ends.remote;
  child->phase_ = Phase::connected;
  child->share_listeners_port();
  child->client_ = worker().jobs.take_client(host_.facts().address, arrival.ends);
  call.thread().last_connection = child;
  ConnectionRecord record =
      sockets_.process_accounting().begin_connection(call.process(), arrival.ends, false);
  record.established = call.now();
  child->attach(std::move(arrival.stream), record);
  return number;
}

Outcome StreamSocket::connect(Call& call, GuestFile& file, const SocketAddress& address) {
  if (address.family == AF_UNSPEC) {
    if (pump_.stream()) pump_.stream()->abort();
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
  if (to.address.needs_scope() && address.scope == 0 && !options_.interface()) throw CallError{EINVAL};
  check_route(to.address);
  FourTuple ends{{source_towards(to.address)}, to};
  ensure_port(ends);
  ends.local.port = local_.port;
  if (sockets_.transport().in_use(ends) || ends.local == ends.remote) throw CallError{EADDRNOTAVAIL};
  local_ = ends.local;
  peer_ = to;
  phase_ = Phase::connecting;
  connect_unreported_ = true;
  forbid_writing(file.fd(), false);
  const ConnectionRecord record = sockets_.process_accounting().begin_connection(call.process(), ends, true);
  if (const Process& process = call.process(); process.client || !process.tree->is_service) {
    worker().jobs.add({to.address.is_loopback() ? host_.facts().address : to.address.v4(),
                       {to, local_},
                       process.instance()});
  }
  attach(sockets_.transport().connect(ends, options_.for_stream()), record);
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
  pump_.reset();
  is_error_noted_ = false;
  sockets_.to_correct.insert(this);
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
  pump_.guest.shut_for_reading = pump_.guest.shut_for_reading || how != SHUT_WR;
  pump_.guest.shut_for_writing = pump_.guest.shut_for_writing || how != SHUT_RD;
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
  // The pump counts bytes as read once a call is let go, but that call may have failed or been put off.
  if (has_nothing_to_read() && transfer.size > 0 && low_water_mark() == 1 && file.unread() == 0) {
    if (file.blocks() && (transfer.flags & MSG_DONTWAIT) == 0) reader_ = call.thread().weak_from_this();
    return -EAGAIN;
  }
  const bool has_more =
      pump_.stream() && !pump_.stream()->received().empty() && transfer.size > in_pair(file);
  const bool is_unlike_pair = (transfer.flags & MSG_TRUNC) || low_water_mark() > 1;
  if (has_more || (is_unlike_pair && transfer.size > 0)) return copy_to_guest(call, file, transfer);
  if (pump_.has_unread() && (transfer.flags & MSG_PEEK) == 0) {
    const std::size_t unread = file.unread();
    call.socket_bytes = std::min(unread, transfer.size - std::min(call.progress, transfer.size));
    pump_.note_read(unread - *call.socket_bytes);
  }
  return std::nullopt;
}

std::optional<long> StreamSocket::send(Call& call, GuestFile& file, const Transfer& transfer) {
  if (transfer.flags & MSG_OOB) refuse("TCP urgent data", EOPNOTSUPP);
  if (transfer.flags & MSG_FASTOPEN) return -EOPNOTSUPP;
  if (error_ && call.progress == 0) return -take_error(file);
  if (phase_ == Phase::connecting) return -EAGAIN;
  if (phase_ != Phase::connected || is_error_noted_) return -EPIPE;
  if (transfer.flags & MSG_MORE) {
    pump_.cork_for(transfer.size - call.progress, options_.for_stream());
  } else if (pump_.is_corked()) {
    pump_.cork_for(0, options_.for_stream());
  }
  return std::nullopt;
}

void StreamSocket::copy_from_guest(Call& call, const GuestFile& file, const Transfer& transfer) {
  for (std::size_t size = 0;
       (size = std::min(transfer.size - call.progress, pump_.stream()->send_room())) > 0;
       call.progress += size) {
    ByteRope bytes;
    call.memory().gather(transfer.parts, call.progress, bytes.extend(size));
    pump_.send(bytes);
  }
  pump_.follow_send_buffer(file.fd());
}

std::size_t StreamSocket::room(const GuestFile& file) {
  if (pump_.has_backlog() || pump_.guest.shut_for_writing) return SIZE_MAX;
  pump_.follow_send_buffer(file.fd());
  return pump_.stream()->send_room();
}

void StreamSocket::note_written(const GuestFile& file) {
  pump_.drop_padding();
  pump_.guest.has_written = true;
  pump_.from_guest();
  pump_.follow_send_buffer(file.fd());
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
  if (Memberships::is_changed_by(option)) throw CallError{EPROTO};
  Socket::set_option(option, value);
  if (linger_time()) sockets_.may_linger = true;
  if (!pump_.stream()) return;
  // Both of these push out what MSG_MORE has held back.
  if (option == OptionName{IPPROTO_TCP, TCP_NODELAY} || option == OptionName{IPPROTO_TCP, TCP_CORK})
    pump_.uncork();
  if (option == kQuickAck) return pump_.stream()->set_quick_ack(options_[kQuickAck] != 0);
  pump_.configure(options_.for_stream());
  pump();
}

// A listener shows its queue in place of the segments in flight.
StreamStatistics StreamSocket::statistics() const {
  if (phase_ == Phase::listening) {
    return {.state = TcpState::listening,
            .outstanding = static_cast<std::uint32_t>(arrivals_.size()),
            .sacked = static_cast<std::uint32_t>(arrivals_.backlog())};
  }
  StreamStatistics statistics = pump_.statistics();
  if (!pump_.stream()) statistics.state = TcpState::closed;
  return statistics;
}

std::string StreamSocket::get_option(OptionName option, GuestFile& file) {
  if (option == kTcpInfo) return encode_tcp_info(statistics(), options_.for_stream());
  std::optional<std::uint64_t> number;
  if (option == kTcpSegmentSize) number = options_[option] != 0 ? options_[option] : 536;
  if (pump_.stream() && pump_.stream()->established()) {
    const StreamStatistics now = statistics();
    if (option == OptionName{SOL_SOCKET, SO_ERROR} && error_ == 0) error_ = pump_.stream()->take_soft_error();
    if (option == kTcpSegmentSize) number = now.segment_size;
    if (option == kQuickAck) number = now.acks_quickly;
    if (option == OptionName{SOL_SOCKET, SO_SNDBUF}) number = now.send_buffer.count;
    if (option == OptionName{SOL_SOCKET, SO_RCVBUF}) number = now.receive_buffer.count;
  }
  return number ? std::string(bytes_of(static_cast<int>(*number))) : Socket::get_option(option, file);
}

int StreamSocket::queued(unsigned long request, const GuestFile& file) const {
  if (phase_ == Phase::listening) throw CallError{EINVAL};
  const bool flowing = phase_ == Phase::connected;
  if (request == FIONREAD)
    return static_cast<int>(file.unread() + (flowing ? pump_.stream()->received().size() : 0));
  if (!flowing) return 0;
  const StreamStatistics statistics = pump_.stream()->statistics();
  return static_cast<int>(pump_.unpumped() +
                          (request == SIOCOUTQ ? statistics.unacknowledged : statistics.unsent).count);
}

std::optional<Duration> StreamSocket::linger_time() const {
  const linger& setting = options_.lingering();
  if (!setting.l_onoff || setting.l_linger == 0) return std::nullopt;
  return static_cast<unsigned>(setting.l_linger) * 1s;
}

bool StreamSocket::is_lingering() const {
  return pump_.stream() && (poll_now(worker_end(), 0) & POLLHUP) &&
         (!pump_.has_sent_end() || pump_.stream()->statistics().unacknowledged.count > 0);
}

std::string StreamSocket::describe() const {
  if (phase_ == Phase::listening) return "TCP " + endpoint_text(local_);
  if (!peer_) return "an unconnected TCP socket";
  const auto name = host_.model.names().look_up(peer_->address);
  return "TCP to " + (name ? fmt::format("{}:{}", name->full, peer_->port) : endpoint_text(*peer_));
}

void StreamSocket::attach(std::unique_ptr<Stream> connected, const ConnectionRecord& record) {
  pump_.attach(std::move(connected), record);
  pump_.stream()->observe([this] {
    const auto kept = shared_from_this();
    pump();
    host_.scheduler().activity();
  });
  pump();
}

void StreamSocket::on_guest(unsigned events) {
  if (phase_ != Phase::connected) {
    if (events & EPOLLHUP) finish(Phase::ended);
    return;
  }
  if (events & EPOLLIN) pump_.guest.has_written = true;
  if (events & EPOLLRDHUP) pump_.guest.has_finished = true;
  // The pair also hangs up when both directions have been shut, and the guest may then still read.
  if (events & EPOLLHUP) pump_.guest.hung_up = true;
  const linger& setting = options_.lingering();
  const bool closed = pump_.guest.hung_up && !pump_.guest.shut_for_writing;
  // An error on the worker's end means that the guest closed with data unread.
  if ((events & EPOLLERR) || (closed && setting.l_onoff && setting.l_linger == 0)) {
    pump_.stream()->abort();
    finish(Phase::ended);
    return;
  }
  pump_.check_for_reads();
  pump();
}

bool StreamSocket::has_nothing_to_read() const {
  return phase_ == Phase::connected && !pump_.has_unread() && pump_.stream()->received().empty() &&
         !pump_.stream()->peer_finished() && !is_error_noted_ && !pump_.guest.shut_for_reading;
}

// To copy bytes into the reader's memory takes one system call, and to pass them through the pair takes five.
// Returns true while they are kept for it.
bool StreamSocket::hand_to_reader() {
  if (pump_.stream()->received().empty()) return false;
  const auto reader = std::exchange(reader_, {}).lock();
  if (reader && reader->state == Thread::State::waiting && !is_error_noted_) {
    host_.scheduler().wake(*reader);
    after_reader_.set(host_.now(), [this] {
      if (const auto kept = shared_from_this(); phase_ == Phase::connected) pump();
    });
  }
  return after_reader_.pending() && !is_error_noted_ && !pump_.guest.hung_up;
}

void StreamSocket::pump() {
  if (phase_ == Phase::connecting && pump_.stream()->established()) {
    phase_ = Phase::connected;
    pump_.note_established();
    allow_writing();
  }
  if (pump_.stream()->error() && !std::exchange(is_error_noted_, true)) error_ = pump_.stream()->error();
  if (phase_ == Phase::connecting) {
    if (!error_) return;
    const Ipv4 server = peer_->address.is_loopback() ? host_.facts().address : peer_->address.v4();
    worker().jobs.take_client(server, {*peer_, local_});
    finish(Phase::failed);
    return;
  }
  if (!hand_to_reader() && !pump_.to_guest(low_water_mark())) {
    // Data for a socket that is closed is answered with a reset.
    pump_.stream()->abort();
    return finish(Phase::ended);
  }
  if (is_error_noted_) {
    // A writer that waits must wake to learn of the error.
    pump_.drop_padding();
    allow_writing();
    if (pump_.stream()->received().empty()) finish(Phase::ended);
    return;
  }
  pump_.from_guest();
  // A lingering close waits for the acknowledgement, so the stream is kept until that comes.
  const bool awaited = linger_time() && pump_.stream()->statistics().unacknowledged.count > 0;
  if (pump_.has_sent_end() && (pump_.guest.hung_up || pump_.has_passed_on_end()) && !awaited)
    finish(Phase::ended);
}

// Linux keeps the mark within the buffer too, or the window would close before the reader woke.
std::size_t StreamSocket::low_water_mark() const {
  const int mark = options_[{SOL_SOCKET, SO_RCVLOWAT}];
  if (mark == 1) return 1;
  const auto fixed = options_.for_stream().receive_buffer;
  return std::min<std::size_t>(mark, fixed ? fixed->count / 4 : host_.net_settings.tcp_rmem[2] / 2);
}

// For reads that the pair alone would get wrong. The pair holds only a few hundred writes, however small, and
// none once it is shut for reading. What it has not taken is still in the stream.
long StreamSocket::copy_to_guest(Call& call, GuestFile& file, const Transfer& transfer) {
  const bool peeks = transfer.flags & MSG_PEEK;
  const bool goes_in_pieces = (transfer.flags & MSG_WAITALL) && !peeks;
  const bool is_last = !pump_.stream() || pump_.stream()->peer_finished() || pump_.stream()->error() ||
                       pump_.guest.shut_for_reading;
  const bool may_wait = !is_last && (transfer.flags & MSG_DONTWAIT) == 0 && file.blocks() &&
                        !call.expired() && !call.signalled();
  const std::size_t room = transfer.size - call.progress;
  std::string from_pair(std::min(room, in_pair(file)), '\0');
  const ByteRope from_stream =
      pump_.stream() ? pump_.stream()->received().part(0, room - from_pair.size()) : ByteRope();
  const std::size_t size = from_pair.size() + from_stream.size();
  const std::size_t wanted = transfer.flags & MSG_WAITALL ? room : std::min(room, low_water_mark());
  if (size == 0) return is_last ? 0 : -EAGAIN;
  if (size < wanted && may_wait && !goes_in_pieces) return -EAGAIN;

  if (!from_pair.empty())
    recv(file.fd(), from_pair.data(), from_pair.size(), MSG_DONTWAIT | (transfer.flags & MSG_PEEK));
  if ((transfer.flags & MSG_TRUNC) == 0) {
    call.memory().scatter(transfer.parts, call.progress, from_pair);
    for (const ByteRope::Piece& piece : from_stream.pieces())
      call.memory().scatter(transfer.parts, call.progress + from_pair.size() + piece.end - piece.bytes.size(),
                            piece.bytes);
  }
  transfer.report(call, "");
  call.socket_bytes = call.progress + size;
  if (peeks) return static_cast<long>(size);
  call.progress += size;
  pump_.note_read(in_pair(file));
  after_reader_.cancel();
  if (!from_stream.empty()) pump_.note_copied_to_guest(from_stream.size());
  if (pump_.stream()) pump();
  return size < wanted && may_wait ? -EAGAIN : static_cast<long>(size);
}

void StreamSocket::finish(Phase last) {
  phase_ = last;
  pump_.detach();
  arrivals_.reset_all();
  release_port();
  if (error_) {
    retire_with_error();
  } else {
    // What is left in the pair is the bytes with which `forbid_writing` filled it. To close with them unread
    // would show the guest an error.
    allow_writing();
    retire();
  }
}

}  // namespace vgrid
