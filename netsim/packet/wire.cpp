#include "netsim/packet/wire.h"

#include <netinet/in.h>

#include "core/bytes.h"
#include "netsim/packet/discipline_egress.h"
#include "netsim/packet/fifo_egress.h"

namespace vgrid::packet {

Wire::Wire(Network& network, LinkId id, Tap* tap, Receiver receiver)
    : network_(network),
      id_(id),
      tap_(tap),
      receiver_(std::move(receiver)),
      ends_{End{network.grid()[id].a, {network.seed(), "loss from a " + network.grid()[id].name}},
            End{network.grid()[id].b, {network.seed(), "loss from b " + network.grid()[id].name}}} {
  const Grid& grid = network.grid();
  for (const std::uint32_t from : {0, 1}) {
    End& end = ends_[from];
    Egress::Parts parts{
        network.events(), owner_of(end.node), network.meter({id, from == 0}),
        [this, from](const Train& train, Train::Parts leaving) { depart(from, train, std::move(leaving)); }};
    if (grid[id].spec.qdisc == Qdisc::fifo) {
      end.egress = std::make_unique<FifoEgress>(std::move(parts));
    } else {
      const std::uint64_t stream =
          stable_hash(grid[id].name + " from " + grid[end.node].name, network.seed());
      end.egress = std::make_unique<DisciplineEgress>(std::move(parts), grid[id].spec.way(from == 0), stream);
    }
  }
  refresh();
}

void Wire::refresh() {
  const LinkStates& links = network_.links();
  for (End& end : ends_) {
    end.egress->configure(links.capacity({id_, &end == ends_.data()}),
                          links.carries(id_) ? std::optional(spec(end).queue_size()) : std::nullopt);
  }
}

// Jitter does not reorder TCP's segments, just as a real path's queues do not.
Instant Wire::arrival_of(const Train& train, End& from, Instant sent) const {
  if (spec(from).jitter == 0s) return later(sent, spec(from).latency);
  const Instant arrival = later(sent, spec(from).delay(from.random.fraction()));
  if (train.header().protocol != IPPROTO_TCP) return arrival;
  return from.last_segment_arrives = std::max(arrival, from.last_segment_arrives);
}

void Wire::depart(std::uint32_t from, const Train& train, Train::Parts parts) {
  End& end = ends_[from];
  if (tap_ && from == 0) {
    Train::Parts beginning = parts;
    const BitRate rate = network_.links().capacity({id_, true});
    for (Train::Part& part : beginning) part.at -= sending_time(rate, part.size);
    capture(train.with(std::move(beginning)));
  }
  if (const double loss = spec(end).loss; loss > 0) {
    const auto lost = std::erase_if(parts, [&](const Train::Part&) { return end.random.fraction() < loss; });
    if (lost > 0) network_.meter({id_, from == 0}).add_drops(static_cast<double>(lost));
    if (parts.empty()) return;
  }
  for (Train::Part& part : parts) part.at = arrival_of(train, end, part.at);
  const Instant arrival = parts.front().at;
  const Train::Ptr onward = train.with(std::move(parts));
  const Passage passage{id_, 1 - from, network_.links().failures(id_)};
  const NodeId to = ends_[passage.to_end].node;
  if (network_.is_here(to)) {
    network_.pass(end.node, to, arrival, [this, passage, onward] { arrive(passage, onward); });
  } else {
    network_.outbox().post(end.node, to, arrival, std::string(bytes_of(passage)) + onward->packed());
  }
}

void Wire::arrive(const Passage& passage, const Train::Ptr& train) {
  if (passage.failures != network_.links().failures(id_)) return;
  if (tap_ && passage.to_end == 0) capture(train);
  receiver_({id_, passage.to_end == 1}, train);
}

void Wire::capture(const Train::Ptr& train) const {
  at_each_part(train, network_.events(), [this](const Train::Ptr& single) {
    tap_->write(network_.events().now(), single->packet_of(single->parts().front()));
  });
}

}  // namespace vgrid::packet
