#include "netsim/host/tcp_stack.h"

#include "core/bytes.h"

namespace vgrid {
namespace {

/// A Connection counts as if it ran over IPv4.
std::uint64_t extra_header(const FourTuple& ends) {
  return ends.remote.address.is_v4() ? 0 : tcp::kMoreForIpv6;
}

}  // namespace

struct TcpStack::Entry : std::enable_shared_from_this<Entry> {
  Entry(TcpStack& owner, const FourTuple& its_ends, const StreamOptions& options, RandomStream random)
      : stack(&owner),
        events(owner.events_),
        ends(its_ends),
        // The first sequence number follows the clock, so that no old segment fits into a new connection.
        connection(options, {owner.host_.path_mtu(ends).count - extra_header(ends)},
                   RandomStream(random).next() + events.now().time_since_epoch() / 64ns, random,
                   [this, output = owner.host_.output_for(ends)](tcp::Segment segment) {
                     const StreamOptions& now = connection.options();
                     segment.header.time_to_live =
                         ends.remote.address.is_v4() ? now.time_to_live : now.hop_limit;
                     return output(std::move(segment));
                   }),
        timer(events, owner.owner_),
        idle_timer(events, owner.owner_, true) {}

  StreamStatistics statistics() const {
    StreamStatistics result = connection.statistics(events.now());
    result.path_mtu.count += extra_header(ends);
    return result;
  }

  /// Null once the connection has ended.
  TcpStack* stack;
  EventQueue& events;
  FourTuple ends;
  tcp::Connection connection;
  Timer timer;
  Timer idle_timer;
  std::function<void()> changed;
  enum class Socket { not_yet, open, closed } socket = Socket::not_yet;
};

/// A socket's hold on a connection, which outlives it until the peer has everything.
class TcpStack::Handle : public Stream {
 public:
  explicit Handle(std::shared_ptr<Entry> entry) : entry_(std::move(entry)), connection_(entry_->connection) {
    entry_->socket = Entry::Socket::open;
  }
  ~Handle() override {
    entry_->socket = Entry::Socket::closed;
    entry_->changed = nullptr;
    act(&tcp::Connection::abandon);
  }

  void observe(std::function<void()> changed) override { entry_->changed = std::move(changed); }
  void configure(const StreamOptions& options) override { act(&tcp::Connection::configure, options); }
  void set_quick_ack(bool is_on) override { act(&tcp::Connection::set_quick_ack, is_on); }
  bool established() const override { return connection_.established(); }
  int error() const override { return connection_.error(); }
  int take_soft_error() override { return connection_.take_soft_error(); }
  StreamStatistics statistics() const override { return entry_->statistics(); }
  std::size_t send_room() const override { return connection_.send_room(); }
  bool is_writable(std::size_t more) const override { return connection_.is_writable(more); }
  void send(const ByteRope& bytes) override { act(&tcp::Connection::send, bytes); }
  void finish_sending() override { act(&tcp::Connection::finish_sending); }
  const ByteRope& received() const override { return connection_.received(); }
  void consume(std::size_t size) override { connection_.consume(size); }
  void note_read(std::size_t size) override { act(&tcp::Connection::note_read, size); }
  bool peer_finished() const override { return connection_.peer_finished(); }
  void abort() override { act(&tcp::Connection::abort); }

 private:
  template <class Method, class... Arguments>
  void act(Method method, const Arguments&... arguments) {
    if (!entry_->stack) return;
    (connection_.*method)(arguments..., entry_->events.now());
    entry_->stack->follow(*entry_);
  }

  std::shared_ptr<Entry> entry_;
  tcp::Connection& connection_;
};

// With `tcp_tw_reuse`, timestamps tell the new connection's segments from the old one's.
bool TcpStack::in_use(const FourTuple& ends) const {
  const auto found = entries_.find(ends);
  if (found == entries_.end()) return false;
  const tcp::Connection& connection = found->second->connection;
  const auto reuse = connection.options().host.tcp_tw_reuse;
  const bool is_local = ends.remote.address.is_loopback() || ends.remote.address == ends.local.address;
  return connection.state() != TcpState::time_wait || events_.now() - connection.closed_at() < 1s ||
         (reuse != 1 && (reuse != 2 || !is_local));
}

bool TcpStack::holds_port(std::uint16_t port, const Transport::Conflict& conflicts) const {
  for (auto each = entries_.lower_bound({{{}, port}});
       each != entries_.end() && each->first.local.port == port; ++each) {
    const Entry& entry = *each->second;
    if (entry.socket != Entry::Socket::open &&
        conflicts(entry.ends.local.address, entry.connection.options().shares_port))
      return true;
  }
  return false;
}

std::shared_ptr<TcpStack::Entry> TcpStack::add(const FourTuple& ends, const StreamOptions& options) {
  if (const auto old = entries_.find(ends); old != entries_.end()) {
    const std::shared_ptr kept = old->second;
    kept->connection.end(0);
    follow(*kept);
  }
  const std::array<std::uint32_t, 4> name{ends.local.address.v4().bits, ends.local.port,
                                          ends.remote.address.v4().bits, ends.remote.port};
  return entries_[ends] = std::make_shared<Entry>(*this, ends, options, RandomStream(seed_, bytes_of(name)));
}

std::unique_ptr<Stream> TcpStack::connect(const FourTuple& ends, const StreamOptions& options) {
  const auto entry = add(ends, options);
  ++active_opens_;
  entry->connection.connect(events_.now());
  follow(*entry);
  return std::make_unique<Handle>(entry);
}

void TcpStack::receive(const FourTuple& ends, const tcp::Segment& segment) {
  const auto found = entries_.find(ends);
  const bool calls = (segment.header.flags & (tcp::kSyn | tcp::kAck | tcp::kRst)) == tcp::kSyn;
  if (found == entries_.end() || (calls && found->second->connection.state() == TcpState::time_wait))
    return receive_stray(ends, segment);
  const std::shared_ptr entry = found->second;
  entry->connection.receive(segment, events_.now());
  follow_and_tell(entry);
}

void TcpStack::receive_stray(const FourTuple& ends, const tcp::Segment& segment) {
  using Verdict = TransportUser::Admission::Verdict;
  if (segment.header.has(tcp::kRst)) return;
  if (segment.header.has(tcp::kSyn) && !segment.header.has(tcp::kAck) && user) {
    const auto admission = user->admit(ends);
    if (admission.verdict == Verdict::accept) {
      const auto entry = add(ends, admission.options);
      ++passive_opens_;
      entry->connection.answer(segment, events_.now());
      follow(*entry);
    }
    if (admission.verdict != Verdict::refuse) return;
  }
  host_.output_for(ends)(tcp::reset_for(segment));
}

void TcpStack::follow(Entry& entry) {
  const auto set = [this, &entry](Timer& timer, Instant time) {
    if (time == timer.time()) return;
    timer.set(time, [this, &entry] {
      entry.connection.on_timer(events_.now());
      follow_and_tell(entry.shared_from_this());
    });
  };
  set(entry.timer, entry.connection.deadline());
  set(entry.idle_timer, entry.connection.idle_deadline());
  if (entry.connection.state() != TcpState::closed) return;
  entry.stack = nullptr;
  retransmissions_ += entry.statistics().retransmissions;
  entries_.erase(entry.ends);
}

void TcpStack::follow_and_tell(const std::shared_ptr<Entry>& entry) {
  const bool is_new = entry->socket == Entry::Socket::not_yet && entry->connection.established();
  if (is_new && !user) entry->connection.abort(events_.now());
  follow(*entry);
  if (is_new && user) {
    user->accept(entry->ends, std::make_unique<Handle>(entry));
  } else if (entry->changed) {
    // The observer may let go of the connection, and so of itself.
    const auto changed = entry->changed;
    changed();
  }
}

void TcpStack::note_unreachable(IpAddress peer) {
  std::vector<FourTuple> concerned;
  for (const auto& [ends, entry] : entries_) {
    if (ends.remote.address == peer) concerned.push_back(ends);
  }
  for (const FourTuple& ends : concerned) note_error(ends, EHOSTUNREACH);
}

void TcpStack::note_error(const FourTuple& ends, int error) {
  const auto found = entries_.find(ends);
  if (found == entries_.end()) return;
  const std::shared_ptr entry = found->second;
  entry->connection.note_unreachable(error);
  follow_and_tell(entry);
}

std::vector<TcpEntry> TcpStack::list() const {
  std::vector<TcpEntry> list;
  list.reserve(entries_.size());
  for (const auto& [ends, entry] : entries_)
    list.push_back(
        {ends, entry->statistics(), entry->connection.options(), {entry->connection.received().size()}});
  return list;
}

void TcpStack::add_counters(NetCounters& counters) const {
  counters.active_opens = active_opens_;
  counters.passive_opens = passive_opens_;
  counters.retransmissions = retransmissions_;
  for (const auto& [ends, entry] : entries_) counters.retransmissions += entry->statistics().retransmissions;
}

void TcpStack::drop_all() {
  while (!entries_.empty()) {
    const std::shared_ptr entry = entries_.begin()->second;
    entry->connection.end(0);
    follow(*entry);
  }
  active_opens_ = passive_opens_ = retransmissions_ = 0;
}

}  // namespace vgrid
