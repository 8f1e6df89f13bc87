#include "netsim/border.h"

#include <algorithm>
#include <utility>

namespace vgrid {
namespace {

NodeId first_node(const Share& share) {
  const std::vector<std::uint32_t>& owners = share.partition.owners;
  return static_cast<NodeId>(std::ranges::find(owners, share.worker) - owners.begin());
}

}  // namespace

Border::Border(EventQueue& events, Share share)
    : events_(events),
      share_(std::move(share)),
      speaker_(owner_of(first_node(share_))),
      parcels_(share_.partition.workers) {}

void Border::post(NodeId from, NodeId to, Instant arrival, std::string bytes) {
  add(share_.partition.worker_of(to),
      {events_.next_key(arrival, owner_of(from)), owner_of(to), std::move(bytes)});
}

void Border::post_to_all(const std::string& bytes) {
  const EventQueue::Key key = events_.next_key(later(events_.now(), share_.partition.lookahead), speaker_);
  for (std::size_t worker = 0; worker < parcels_.size(); ++worker) {
    if (worker != share_.worker) add(worker, {key, Owner::coordinator, bytes});
  }
}

void Border::add(std::size_t worker, Parcel parcel) {
  earliest_ = std::min(earliest_, parcel.key.time);
  parcels_[worker].push_back(std::move(parcel));
}

std::vector<std::vector<Parcel>> Border::take() {
  earliest_ = kNever;
  return std::exchange(parcels_, std::vector<std::vector<Parcel>>(parcels_.size()));
}

}  // namespace vgrid
