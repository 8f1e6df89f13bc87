#include "netsim/outbox.h"

#include <algorithm>
#include <utility>

namespace vgrid {
namespace {

NodeId first_node(const Share& share) {
  const std::vector<std::uint32_t>& owners = share.partition.owners;
  return static_cast<NodeId>(std::ranges::find(owners, share.worker) - owners.begin());
}

}  // namespace

Outbox::Outbox(EventQueue& events, Share share)
    : events_(events), share_(std::move(share)), speaker_(owner_of(first_node(share_))) {}

void Outbox::post(NodeId from, NodeId to, Instant arrival, std::string bytes) {
  add(share_.partition.worker_of(to),
      {events_.next_key(arrival, owner_of(from)), owner_of(to), std::move(bytes) + kForModel});
}

void Outbox::post_to_all(const std::string& bytes) {
  add_for_all(events_.next_key(later(events_.now(), share_.partition.lookahead), speaker_),
              bytes + kForModel);
}

void Outbox::add_for_all(const EventQueue::Key& key, const std::string& bytes) {
  for (std::size_t worker = 0; worker < share_.partition.workers; ++worker) {
    if (worker != share_.worker) add(worker, {key, Owner::coordinator, bytes});
  }
}

void Outbox::add(std::size_t worker, RemoteEvent remote) {
  earliest_ = std::min(earliest_, remote.key.time);
  remote_events_[worker].push_back(std::move(remote));
}

std::map<std::size_t, std::vector<RemoteEvent>> Outbox::take() {
  earliest_ = kNever;
  return std::exchange(remote_events_, {});
}

}  // namespace vgrid
