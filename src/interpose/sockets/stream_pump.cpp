// Moves a TCP socket's bytes, its ends and its errors between the pair and the Stream.
#include <sys/epoll.h>
#include <sys/ioctl.h>

#include "interpose/guest_host.h"
#include "interpose/sockets/stream_socket.h"
#include "interpose/transfer.h"

namespace vgrid {

void StreamSocket::attach(std::unique_ptr<Stream> stream) {
  stream_ = std::move(stream);
  stream_->observe([this] {
    const auto kept = shared_from_this();
    pump();
    host_.scheduler.activity();
  });
  pump();
}

void StreamSocket::on_guest(unsigned events) {
  if (phase_ != Phase::connected) {
    if (events & EPOLLHUP) finish(Phase::ended);
    return;
  }
  if (events & EPOLLIN) progress_.guest_has_written = true;
  // The pair also hangs up when both directions have been shut, and the guest may then still read.
  if (events & EPOLLHUP) progress_.hung_up = true;
  const linger& setting = options_.lingering();
  const bool closed = progress_.hung_up && !progress_.guest_shut_for_writing;
  // An error on the worker's end means that the guest closed with data unread.
  if ((events & EPOLLERR) || (closed && setting.l_onoff && setting.l_linger == 0)) {
    stream_->abort();
    finish(Phase::ended);
    return;
  }
  pump();
}

std::size_t StreamSocket::unpumped() const {
  int size = 0;
  ioctl(worker_end(), FIONREAD, &size);
  return size;
}

std::shared_ptr<void> StreamSocket::hold_back(std::size_t size) {
  const auto hold = holds_.insert(record_.sent.count + std::max(unpumped(), size) - size);
  return {this, [this, hold, kept = shared_from_this()](void*) {
            holds_.erase(hold);
            if (phase_ == Phase::connected) pump();
          }};
}

void StreamSocket::pump() {
  if (phase_ == Phase::connecting && stream_->established()) {
    phase_ = Phase::connected;
    record_.established = host_.now();
    allow_writing();
  }
  if (stream_->error() && !std::exchange(progress_.error_noted, true)) error_ = stream_->error();
  if (phase_ == Phase::connecting) {
    if (!error_) return;
    const Ipv4 server = peer_->address.is_loopback() ? host_.facts().address : peer_->address;
    worker().jobs.take_client(server, {*peer_, local_});
    finish(Phase::failed);
    return;
  }
  pump_to_guest();
  if (!stream_) return;
  if (progress_.error_noted) {
    // A writer that waits must wake to learn of the error.
    allow_writing();
    if (stream_->received().empty()) finish(Phase::ended);
    return;
  }
  pump_from_guest();
  // A lingering close waits for the acknowledgement, so the stream is kept until that comes.
  const bool awaited = linger_time() && stream_->statistics().unacknowledged.count > 0;
  if (progress_.sent_end && (progress_.hung_up || progress_.passed_on_end) && !awaited) finish(Phase::ended);
}

// Linux keeps the mark within the buffer too, or the window would close before the reader woke.
std::size_t StreamSocket::low_water_mark() const {
  const int mark = options_[{SOL_SOCKET, SO_RCVLOWAT}];
  return mark == 1 ? 1 : std::min(mark, options_[{SOL_SOCKET, SO_RCVBUF}] / 4);
}

void StreamSocket::note_received(std::size_t size) {
  worker().recorder.delivered(host_.facts().id, host_.now(), {local_, *peer_}, {size});
  worker().watcher.touch();
  record_.received.count += size;
  stream_->consume(size);
}

// For reads that the pair alone would get wrong. It holds only a few hundred pieces, however small, and none
// once it is shut for reading. What it has not taken is still in the stream.
long StreamSocket::copy_to_guest(Call& call, GuestFile& file, const Transfer& transfer) {
  const bool peeks = transfer.flags & MSG_PEEK;
  const bool goes_in_pieces = (transfer.flags & MSG_WAITALL) && !peeks;
  const bool is_last =
      !stream_ || stream_->peer_finished() || stream_->error() || progress_.guest_shut_for_reading;
  const bool may_wait = !is_last && (transfer.flags & MSG_DONTWAIT) == 0 && file.blocks() &&
                        !call.expired() && !call.signalled();
  const std::size_t room = transfer.size - call.progress;
  std::string from_pair(std::min(room, file.unread()), '\0');
  const std::string_view from_stream = stream_ ? stream_->received().substr(0, room - from_pair.size()) : "";
  const std::size_t size = from_pair.size() + from_stream.size();
  const std::size_t wanted = transfer.flags & MSG_WAITALL ? room : std::min(room, low_water_mark());
  if (size == 0) return is_last ? 0 : -EAGAIN;
  if (size < wanted && may_wait && !goes_in_pieces) return -EAGAIN;

  if (!from_pair.empty())
    recv(file.fd(), from_pair.data(), from_pair.size(), MSG_DONTWAIT | (transfer.flags & MSG_PEEK));
  if ((transfer.flags & MSG_TRUNC) == 0) {
    call.memory().scatter(transfer.parts, call.progress, from_pair);
    call.memory().scatter(transfer.parts, call.progress + from_pair.size(), from_stream);
  }
  transfer.report(call, "");
  call.socket_bytes = call.progress + size;
  if (peeks) return static_cast<long>(size);
  call.progress += size;
  if (!from_stream.empty()) note_received(from_stream.size());
  if (stream_) pump();
  return size < wanted && may_wait ? -EAGAIN : static_cast<long>(size);
}

void StreamSocket::pump_to_guest() {
  for (std::string_view bytes; !(bytes = stream_->received()).empty();) {
    const bool is_too_little =
        bytes.size() < low_water_mark() && !stream_->peer_finished() && !stream_->error();
    if ((is_too_little || progress_.guest_shut_for_reading) && !progress_.hung_up) return;
    const ssize_t size = ::send(worker_end(), bytes.data(), bytes.size(), MSG_DONTWAIT | MSG_NOSIGNAL);
    if (size < 0 && errno == EAGAIN) return;
    if (size < 0) {
      // Data for a socket that is closed is answered with a reset.
      stream_->abort();
      finish(Phase::ended);
      return;
    }
    note_received(size);
  }
  if (stream_->peer_finished() && !std::exchange(progress_.passed_on_end, true)) {
    shutdown(worker_end(), SHUT_WR);
    worker().watcher.touch();
  }
}

void StreamSocket::pump_from_guest() {
  static std::array<char, 65536> block;
  while (progress_.guest_has_written && !progress_.sent_end) {
    const std::size_t due = holds_.empty() ? block.size() : *holds_.begin() - record_.sent.count;
    if (due == 0) return;
    // With no room, a look tells whether the guest has finished, which takes none.
    const std::size_t room = std::min({stream_->send_room(), block.size(), due});
    const ssize_t size = recv(worker_end(), block.data(), std::max<std::size_t>(room, 1),
                              MSG_DONTWAIT | (room ? 0 : MSG_PEEK));
    if (size < 0) {
      progress_.guest_has_written = false;
    } else if (size == 0) {
      progress_.sent_end = true;
      stream_->finish_sending();
    } else if (room == 0) {
      return;
    } else {
      worker().watcher.touch();
      record_.sent.count += size;
      stream_->send({block.data(), static_cast<std::size_t>(size)});
      if (progress_.corked_through && record_.sent.count > *progress_.corked_through) {
        progress_.corked_through.reset();
        configure_stream();
      }
    }
  }
}

void StreamSocket::finish(Phase last) {
  phase_ = last;
  if (stream_) last_statistics_ = stream_->statistics();
  record_.end = host_.now();
  hand_in();
  stream_.reset();
  for (const Arrival& arrival : std::exchange(arrivals_, {})) arrival.stream->abort();
  for (const auto& [ends, deferred] : std::exchange(deferred_, {})) deferred.stream->abort();
  release_port();
  if (error_) {
    retire_with_error();
  } else {
    // What is left in the pair is vgrid's filling. To close on it would show the guest an error.
    allow_writing();
    retire();
  }
}

}  // namespace vgrid
