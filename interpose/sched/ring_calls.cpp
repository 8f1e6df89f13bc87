#include "interpose/sched/ring_calls.h"

#include <sys/syscall.h>

#include <algorithm>

#include "interpose/task/thread.h"

namespace vgrid::fast {
namespace {

using Use = SocketRing::Use;

/// A turn sees its sockets as they were at its start, so it may look at them only for this long.
constexpr Duration kLongestLook = 100us;
/// A send takes effect even if its thread is killed first. A recorded turn can last far longer than a slice.
constexpr Duration kLatestSend = 20ms;

bool is_receive(int number) {
  return number == SYS_read || number == SYS_readv || number == SYS_recvfrom || number == SYS_recvmsg;
}

bool is_poll(int number) { return number == SYS_poll || number == SYS_epoll_wait; }

RingSocket* socket_of(Call& call) {
  return dynamic_cast<RingSocket*>(call.file(call.integer(0)).stand_in.get());
}

/// Whether the kernel is about to run a call that may write to the stand-in, which the ring must not
/// overtake.
bool may_be_written(const Thread& thread, const Outcome& outcome, const StandIn& stand_in) {
  const Call* call = thread.call();
  return call && outcome.kind != Outcome::Kind::answer && !is_receive(call->number()) &&
         std::ranges::any_of(call->files(),
                             [&](const auto& file) { return file->stand_in.get() == &stand_in; });
}

}  // namespace

bool RingCalls::could_use_ring(Call& call, const Outcome& outcome) {
  const bool has_succeeded = outcome.kind == Outcome::Kind::answer && outcome.value > 0;
  if (call.process().shares_descriptors) return false;
  // A poll with no timeout is mostly in a waiting loop, which would only be slower to emulate.
  if (is_poll(call.number()))
    return has_succeeded && call.deadline() > call.began() && !call.process().descriptors.sockets.empty();
  return (has_succeeded || outcome.kind == Outcome::Kind::pass) &&
         (is_receive(call.number()) || is_send(call.number())) && call.number() != SYS_pwritev2 &&
         socket_of(call);
}

void RingCalls::list_socket(Call& call) {
  if (is_poll(call.number())) return;
  const GuestFile& file = call.file(call.integer(0));
  std::vector<ListedSocket>& sockets = call.process().descriptors.sockets;
  std::erase_if(sockets, [&](const ListedSocket& listed) { return listed.descriptor == file.number(); });
  if (sockets.size() == SocketRing::kMostSockets) sockets.erase(sockets.begin());
  sockets.push_back({file.number(), file.status().st_ino, file.stand_in, socket_of(call)});
}

void RingCalls::add(const ListedSocket& listed, std::shared_ptr<StandIn> stand_in, bool may_send) {
  const RingSocket::Offer offer = listed.socket->offer(SocketRing::kMostDatagrams - datagrams_);
  SocketRing::Socket socket{.descriptor = listed.descriptor,
                            .is_stream = offer.is_stream,
                            .room = may_send ? static_cast<std::uint32_t>(offer.room) : 0,
                            .destinations = {destinations_, destinations_},
                            .unread = static_cast<std::uint32_t>(offer.unread),
                            .datagrams = {datagrams_, datagrams_}};
  const auto keys = offer.destinations.first(
      std::min(offer.destinations.size(), ring_.destinations.size() - destinations_));
  std::ranges::copy(keys, ring_.destinations.begin() + destinations_);
  socket.destinations.end = destinations_ += keys.size();
  for (const auto& [data, sender] : offer.datagrams) {
    SocketRing::Datagram& datagram = ring_.datagrams.at(datagrams_++);
    datagram.size = data.copy(datagram.data.data(), datagram.data.size());
    datagram.sender_size = sender.copy(datagram.sender.data(), datagram.sender.size());
  }
  socket.datagrams.end = datagrams_;
  const bool has_input = offer.unread > 0 || !offer.datagrams.empty();
  if (socket.room == 0 && !has_input) return;
  ring_.may_poll = ring_.may_poll || (has_input && listed.socket->may_poll());
  ring_.sockets.at(offered_.size()) = socket;
  offered_.emplace_back(std::move(stand_in), listed.socket);
}

void RingCalls::show_costs() {
  if (!host_.accounting().is_measured()) return ring_.charges.fill({FixedAccounting::kMeanCost.count()});
  const CallCosts& costs = host_.worker.settings.call_costs;
  ring_.charges[index(Use::send)] = {costs.tcp_send.count(), costs.tcp_send_kib.count()};
  ring_.charges[index(Use::receive)] = {costs.tcp_receive.count(), costs.tcp_receive_kib.count()};
  // `overheads.call` covers a release and a trap, but only the release comes before these calls.
  ring_.trap_cost = overheads_.call.count() / 2;
  // Each call reads the CPU clock. A poll is the kernel's own, so it is measured.
  ring_.overheads.fill({overheads_.fast_reading.count()});
  ring_.overheads[index(Use::receive)] = {(overheads_.fast_reading + overheads_.stand_in.receive).count(),
                                          overheads_.stand_in.receive_kib.count()};
}

bool RingCalls::open(const Thread& thread, const Outcome& outcome, bool is_traced) {
  const Process& process = *thread.process;
  ring_.may_poll = false;
  destinations_ = datagrams_ = 0;
  if (process.shares_descriptors) return false;
  for (const ListedSocket& listed : process.descriptors.sockets) {
    auto stand_in = listed.stand_in.lock();
    if (!stand_in || stand_in->inode().number != listed.inode) continue;
    const bool may_send = !may_be_written(thread, outcome, *stand_in);
    add(listed, std::move(stand_in), may_send);
  }
  if (offered_.empty()) return false;
  ring_.socket_count = offered_.size();
  ring_.may_poll = ring_.may_poll && !process.has_signalfd;
  const double rate = host_.facts().speed * host_.model.rate_of_free_core(thread.claim());
  const double share_of_core = 1.0 / (host_.model.running() + 1);
  ring_.looks_until =
      scaled(kLongestLook, std::min(rate > 0 ? rate : host_.facts().speed * share_of_core, 1.0)).count();
  // What another thread writes to the same socket must wait for this.
  ring_.sends_until = process.threads.size() > 1 ? ring_.looks_until : kLatestSend.count();
  ring_.clock_deadline = 0;
  ring_.is_traced = is_traced;
  show_costs();
  return true;
}

RingSocket::Effect RingCalls::take(Thread& thread, const SocketRing::Entry& entry) const {
  if ((entry.use != Use::send && entry.use != Use::receive) || entry.socket >= offered_.size())
    return nullptr;
  const auto& [stand_in, socket] = offered_[entry.socket];
  const auto size = static_cast<std::size_t>(entry.result);
  if (entry.use == Use::receive) {
    if (!stand_in->is_datagram_socket()) thread.last_connection = stand_in;
    return socket->note_received(size);
  }
  const std::string_view sent(ring_.sent.data(), ring_.sent.size());
  const std::string_view message = sent.substr(std::min<std::size_t>(entry.offset, sent.size()));
  const std::string_view destination = message.substr(0, entry.address_size);
  return socket->note_sent(message.substr(destination.size(), size), destination);
}

void RingCalls::show_calls(Thread& thread, const CallLog& log) {
  for (; is_open() && calls_shown_ < std::min(ring_.entry_count, SocketRing::kMostCalls); ++calls_shown_) {
    const SocketRing::Entry& entry = ring_.entries[calls_shown_];
    log(Call(host_, thread, {static_cast<int>(entry.call.number), entry.call.arguments}),
        Outcome::answer(entry.result));
  }
}

RingUse RingCalls::close(Thread& thread) {
  if (!is_open()) return {};
  RingUse use{Duration(std::exchange(ring_.charged, 0)), Duration(std::exchange(ring_.overhead, 0))};
  for (const SocketRing::Entry& entry :
       std::span(ring_.entries).first(std::min(ring_.entry_count, SocketRing::kMostCalls))) {
    if (auto effect = take(thread, entry))
      use.effects.push_back({host_.at_speed(Duration(entry.time)), std::move(effect)});
  }
  use.has_calls = ring_.entry_count > 0;
  ring_.socket_count = ring_.entry_count = calls_shown_ = ring_.bytes_sent = 0;
  offered_.clear();
  return use;
}

}  // namespace vgrid::fast
