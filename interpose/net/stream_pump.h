// Moves the bytes of one TCP connection between the network's Stream and the worker's end of a stand-in's
// socket pair. It also keeps the connection's record.
//
// The pair adds no room to TCP's buffers. What waits in it for the guest still counts as unread, and while
// the send buffer is full, the pair is filled with padding so that poll shows the same.
#pragma once

#include "core/descriptor_store.h"
#include "core/measurements.h"
#include "core/transport.h"
#include "interpose/task/host_context.h"

namespace vgrid {

class StreamPump {
 public:
  /// What the guest has done with its end of the pair.
  struct GuestState {
    bool has_written = false;
    /// Its end of file is in the pair.
    bool has_finished = false;
    bool shut_for_reading = false;
    bool shut_for_writing = false;
    /// It has closed its end, or both directions have been shut.
    bool hung_up = false;
  };

  StreamPump(HostContext& host, const DescriptorStore::Handle& worker_end)
      : host_(host), worker_end_(worker_end) {}

  void attach(std::unique_ptr<Stream> stream, const ConnectionRecord& record);
  /// Lets go of the stream, and gives the Recorder the connection's record.
  void detach();
  /// Makes it ready for another connection.
  void reset();
  /// Null unless attached.
  Stream* stream() const { return stream_.get(); }
  /// After `detach`, the last ones.
  StreamStatistics statistics() const { return stream_ ? stream_->statistics() : last_statistics_; }
  void note_established() { record_.established = host_.now(); }
  void flush_record() const;

  /// Passes on nothing while fewer than `least` bytes have come and more may follow. Returns false if the
  /// guest has closed its end.
  bool to_guest(std::size_t least);
  /// Counts bytes that have gone to the guest by another way than the pair.
  void note_copied_to_guest(std::size_t size);
  /// The guest has read what is in the pair, but for `left` bytes, or is about to.
  void note_read(std::size_t left);
  bool has_unread() const { return unread_ > 0; }
  /// The pair holds no more than this.
  std::size_t unread() const { return unread_; }
  /// The guest has read this much on the fast path. Returns how much of it the stream must still be told of.
  std::size_t take_unread(std::size_t size);
  /// Finds out by itself whether the guest has read all.
  void check_for_reads();

  void from_guest();
  /// Whether bytes may be waiting for the stream, which later ones must not overtake.
  bool has_backlog() const { return (guest.has_written && padding_ == 0) || !early_.empty(); }
  void send(const ByteRope& bytes);
  /// Pads the pair if the stream is not writable. `from_guest` takes that back when it is.
  void follow_send_buffer(int guest_end);
  void drop_padding();
  bool is_padded() const { return padding_ > 0; }
  /// The bytes that the guest has written, and the stream has not taken yet.
  std::size_t unpumped() const;
  /// Whether the guest's end of file has gone into the stream, and the peer's into the pair.
  bool has_sent_end() const { return has_sent_end_; }
  bool has_passed_on_end() const { return has_passed_on_end_; }

  /// Bytes that the guest has sent on the fast path. They stay here, ahead of all that follows, until their
  /// time has come and `is_due` is set.
  struct Early {
    ByteRope bytes;
    bool is_due = false;
  };
  std::shared_ptr<Early> add_early(std::string_view bytes);
  std::size_t early_bytes() const;

  void configure(const StreamOptions& options);
  /// For MSG_MORE: acts like TCP_CORK until the guest writes beyond its next `size` bytes.
  void cork_for(std::size_t size, const StreamOptions& options);
  /// Takes effect at the next `configure`.
  void uncork() { corked_through_.reset(); }
  bool is_corked() const { return corked_through_.has_value(); }

  GuestState guest;

 private:
  void note_received(std::size_t size);
  bool send_early();

  HostContext& host_;
  const DescriptorStore::Handle& worker_end_;
  std::unique_ptr<Stream> stream_;
  StreamOptions options_;
  StreamStatistics last_statistics_;
  ConnectionRecord record_{};
  bool has_sent_end_ = false;
  bool has_passed_on_end_ = false;
  std::size_t unread_ = 0;
  std::size_t padding_ = 0;
  /// An offset in the stream.
  std::optional<std::uint64_t> corked_through_;
  std::vector<std::shared_ptr<Early>> early_;
};

}  // namespace vgrid
