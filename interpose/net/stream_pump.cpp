#include "interpose/net/stream_pump.h"

#include <climits>

#include <linux/sockios.h>
#include <sys/ioctl.h>
#include <sys/socket.h>

#include "core/errors.h"
#include "interpose/task/stand_in.h"

namespace vgrid {
namespace {

std::array<char, 65536>& block() {
  static std::array<char, 65536> bytes;
  return bytes;
}

/// As much as the socket takes. That must not depend on the rope's pieces, which differ where bytes have come
/// from another worker.
ssize_t send_rope(int socket, const ByteRope& bytes) {
  constexpr std::size_t kMostBytes = 1 << 18;
  static std::array<iovec, IOV_MAX> parts;
  msghdr message{.msg_iov = parts.data()};
  for (std::size_t room = kMostBytes; const ByteRope::Piece& piece : bytes.pieces()) {
    if (message.msg_iovlen == parts.size())
      return send_rope(socket, ByteRope(bytes.part(0, kMostBytes).text()));
    const std::size_t size = std::min(room, piece.bytes.size());
    parts.at(message.msg_iovlen++) = {const_cast<char*>(piece.bytes.data()), size};
    if ((room -= size) == 0) break;
  }
  return sendmsg(socket, &message, MSG_DONTWAIT | MSG_NOSIGNAL);
}

}  // namespace

void StreamPump::attach(std::unique_ptr<Stream> stream, const ConnectionRecord& record) {
  stream_ = std::move(stream);
  record_ = record;
}

void StreamPump::detach() {
  last_statistics_ = statistics();
  record_.end = host_.now();
  flush_record();
  stream_.reset();
  early_.clear();
  unread_ = padding_ = 0;
}

void StreamPump::reset() {
  guest = {};
  has_sent_end_ = has_passed_on_end_ = false;
  uncork();
}

void StreamPump::flush_record() const {
  if (!stream_ || host_.worker.is_stopping) return;
  ConnectionRecord record = record_;
  record.retransmissions = stream_->statistics().retransmissions;
  record.error = stream_->error();
  host_.worker.recorder.measured(record);
}

bool StreamPump::to_guest(std::size_t least) {
  for (const ByteRope& bytes = stream_->received(); !bytes.empty();) {
    const bool is_too_little = bytes.size() < least && !stream_->peer_finished() && !stream_->error();
    if ((is_too_little || guest.shut_for_reading) && !guest.hung_up) return true;
    const ssize_t size = send_rope(worker_end_.get(), bytes);
    if (size < 0) return errno == EAGAIN;
    note_received(size);
    unread_ += size;
  }
  if (stream_->peer_finished() && !std::exchange(has_passed_on_end_, true)) {
    shutdown(worker_end_.get(), SHUT_WR);
    host_.worker.watcher.touch();
  }
  return true;
}

void StreamPump::note_received(std::size_t size) {
  host_.worker.recorder.delivered(host_.facts().id, host_.now(), record_.ends, {size});
  host_.worker.watcher.touch();
  record_.received.count += size;
  stream_->consume(size);
}

void StreamPump::note_copied_to_guest(std::size_t size) {
  note_received(size);
  stream_->note_read(size);
}

void StreamPump::note_read(std::size_t left) {
  if (left < unread_) stream_->note_read(std::exchange(unread_, left) - left);
}

void StreamPump::check_for_reads() {
  int memory = 0;
  if (unread_ > 0 && ioctl(worker_end_.get(), SIOCOUTQ, &memory) == 0 && memory == 0) note_read(0);
}

std::size_t StreamPump::take_unread(std::size_t size) {
  size = std::min(size, unread_);
  unread_ -= size;
  return size;
}

std::shared_ptr<StreamPump::Early> StreamPump::add_early(std::string_view bytes) {
  return early_.emplace_back(std::make_shared<Early>(Early{ByteRope(bytes)}));
}

std::size_t StreamPump::early_bytes() const {
  std::size_t size = 0;
  for (const auto& early : early_) size += early->bytes.size();
  return size;
}

// Returns whether all have gone.
bool StreamPump::send_early() {
  for (; !early_.empty() && early_.front()->is_due; early_.erase(early_.begin())) {
    ByteRope& bytes = early_.front()->bytes;
    const std::size_t room = stream_->send_room();
    if (room < bytes.size()) {
      if (room > 0) send(bytes.part(0, room));
      bytes.drop(room);
      break;
    }
    send(bytes);
  }
  return early_.empty();
}

void StreamPump::from_guest() {
  if (!send_early()) return;
  if (padding_ > 0 && !guest.has_finished && !stream_->is_writable(0)) return;
  drop_padding();
  while (guest.has_written && !has_sent_end_) {
    // If the stream has no room, a peek still finds the guest's end of file, which needs none.
    const std::size_t room = std::min(stream_->send_room(), block().size());
    const ssize_t size = recv(worker_end_.get(), block().data(), std::max<std::size_t>(room, 1),
                              MSG_DONTWAIT | (room ? 0 : MSG_PEEK));
    if (size < 0) {
      guest.has_written = false;
    } else if (size == 0) {
      has_sent_end_ = true;
      stream_->finish_sending();
    } else if (room == 0) {
      return;
    } else {
      // A short read has emptied the pair, unless the end of file is still there.
      if (static_cast<std::size_t>(size) < room && !guest.has_finished) guest.has_written = false;
      host_.worker.watcher.touch();
      send(ByteRope({block().data(), static_cast<std::size_t>(size)}));
    }
  }
}

void StreamPump::send(const ByteRope& bytes) {
  record_.sent.count += bytes.size();
  stream_->send(bytes);
  if (corked_through_ && record_.sent.count > *corked_through_) {
    corked_through_.reset();
    configure(options_);
  }
}

void StreamPump::follow_send_buffer(int guest_end) {
  if (padding_ == 0 && !has_backlog() && !stream_->is_writable(0))
    padding_ = forbid_writing(guest_end, false);
}

void StreamPump::drop_padding() {
  while (padding_ > 0) {
    padding_ -=
        checked(recv(worker_end_.get(), block().data(), std::min(padding_, block().size()), MSG_DONTWAIT),
                "empty a socket's stand-in");
    host_.worker.watcher.touch();
  }
}

std::size_t StreamPump::unpumped() const {
  int size = 0;
  ioctl(worker_end_.get(), FIONREAD, &size);
  return size - padding_ + early_bytes();
}

void StreamPump::configure(const StreamOptions& options) {
  options_ = options;
  StreamOptions in_effect = options;
  in_effect.cork = options.cork || is_corked();
  stream_->configure(in_effect);
}

void StreamPump::cork_for(std::size_t size, const StreamOptions& options) {
  corked_through_ = record_.sent.count + unpumped() + size;
  configure(options);
}

}  // namespace vgrid
