#include "interpose/nfs/channel.h"

#include "core/bytes.h"
#include "core/packing.h"

namespace vgrid::nfs {

VGRID_FIELDS(Envelope, file_system, client, boot, number, first_unanswered)
VGRID_FIELDS(Attributes, id, mode, user, group, links, size, accessed, modified, changed, target, version,
             version_before, changer, lifetime)
VGRID_FIELDS(Settings, mode, user, group, size, accessed, modified)
VGRID_FIELDS(Caller, user, group, groups)
VGRID_FIELDS(Lock, first, end, is_exclusive)
VGRID_FIELDS(Request, operation, file, name, other, other_name, kept, flags, offset, size, settings, caller,
             locks, data)
VGRID_FIELDS(Reply, error, folders, file, is_new, unlinked, shortened, entries, has_more, conflict, capacity,
             used, data)

namespace {

struct RecordMark {
  /// A guest may connect to the port too, and send anything.
  std::uint32_t magic;
  std::uint32_t header;
  std::uint32_t data;
};
constexpr std::uint32_t kRecordMagic = 0x76677266;
/// About what the headers of RPC and NFS take on Linux, in each direction.
constexpr std::size_t kLeastHeader = 200;

template <class First, class Body>
Record record_of(const First& first, const Body& body) {
  Record record{pack(first, body), body.data};
  record.header.resize(std::max(record.header.size(), kLeastHeader));
  return record;
}

template <class First, class Body>
std::pair<First, Body> opened(const Record& record) {
  auto parts = unpack<std::pair<First, Body>>(record.header);
  parts.second.data = record.data;
  return parts;
}

}  // namespace
}  // namespace vgrid::nfs

namespace vgrid {
// Data follows the header, and is not copied.
template <class Archive>
void serialize(Archive&, ByteRope&) {}
}  // namespace vgrid

namespace vgrid::nfs {

Record Record::of(const Envelope& envelope, const Request& request) { return record_of(envelope, request); }
Record Record::of(std::uint64_t number, const Reply& reply) { return record_of(number, reply); }
std::pair<Envelope, Request> Record::as_request() const { return opened<Envelope, Request>(*this); }
std::pair<std::uint64_t, Reply> Record::as_reply() const { return opened<std::uint64_t, Reply>(*this); }

Channel::Channel(EventQueue& events, Owner owner, std::unique_ptr<Stream> stream,
                 std::function<void(const Record&)> take, std::function<void()> ended)
    : events_(events),
      stream_(std::move(stream)),
      take_(std::move(take)),
      ended_(std::move(ended)),
      pumping_(events, owner) {
  const auto soon = [this] {
    if (!pumping_.pending()) pumping_.set(events_.now(), [this] { pump(); });
  };
  stream_->observe(soon);
  soon();
}

void Channel::send(std::function<Record()> make) {
  waiting_.push_back(std::move(make));
  write();
}

void Channel::pump() {
  was_established_ = was_established_ || stream_->established();
  if (read() && stream_->error() == 0 && !stream_->peer_finished()) return write();
  stream_->abort();
  std::exchange(ended_, nullptr)();
}

void Channel::write() {
  while (stream_->established() && stream_->error() == 0 && stream_->send_room() > 0) {
    if (out_.empty()) {
      if (waiting_.empty()) return;
      const Record record = waiting_.front()();
      waiting_.pop_front();
      const RecordMark mark{kRecordMagic, static_cast<std::uint32_t>(record.header.size()),
                            static_cast<std::uint32_t>(record.data.size())};
      out_ = ByteRope(std::string(bytes_of(mark)) + record.header);
      out_.append(record.data);
    }
    const ByteRope part = out_.part(0, stream_->send_room());
    out_.drop(part.size());
    stream_->send(part);
  }
}

bool Channel::read() {
  if (const std::size_t size = stream_->received().size()) {
    in_.append(stream_->received());
    stream_->consume(size);
    stream_->note_read(size);
  }
  while (in_.size() >= sizeof(RecordMark)) {
    const auto mark = header_at<RecordMark>(in_.part(0, sizeof(RecordMark)).text(), 0);
    if (mark.magic != kRecordMagic) return false;
    const std::size_t size = sizeof mark + mark.header + mark.data;
    if (in_.size() < size) break;
    const Record record{in_.part(sizeof mark, mark.header).text(),
                        in_.part(sizeof mark + mark.header, mark.data)};
    in_.drop(size);
    take_(record);
  }
  return true;
}

}  // namespace vgrid::nfs
