#include "netsim/flow/ghost_flows.h"

#include <algorithm>

namespace vgrid::flow {

void GhostFlows::began(const Sharing::Flow& flow, const Path& path) {
  const std::uint64_t number = numbers_[&flow] = ++flows_begun_;
  if (!matters(path)) {
    private_flows_[number] = &path;
    return;
  }
  announce(number, path.hops());
  note_public(path.hops());
}

void GhostFlows::ended(const Sharing::Flow& flow) {
  const std::uint64_t number = numbers_.extract(&flow).mapped();
  if (private_flows_.erase(number) == 0) announce(number, {});
}

void GhostFlows::metered(const Channel& channel) {
  if (public_hops_.contains(channel.hop))
    network_.outbox().post_to_all(pack_mail(MeterMail{channel.hop, channel.datagram_share}));
}

void GhostFlows::queued(const Channel& channel) {
  constexpr Duration kReportPeriod = 1ms;
  if (!public_hops_.contains(channel.hop)) return;
  unreported_.insert(channel.hop);
  if (reporting_.pending()) return;
  reporting_.set(network_.events().now() + kReportPeriod, [this] {
    Outbox& outbox = network_.outbox();
    for (const Hop hop : std::exchange(unreported_, {})) {
      const Channel& own = channels_[hop];
      const double bytes = own.queued_here - own.still_to_come(network_.events().now());
      outbox.post_to_all(pack_mail(QueueMail{hop, outbox.share().worker, bytes}));
    }
  });
}

void GhostFlows::take(const FlowMail& mail) {
  Sharing::Flow& flow = foreign_flows_.try_emplace(mail.worker_and_number, [] {}).first->second;
  if (mail.hops.empty()) {
    channels_.leave(flow);
    foreign_flows_.erase(mail.worker_and_number);
  } else {
    channels_.join(flow, channels_.path_over(mail.hops));
    note_public(mail.hops);
  }
}

bool GhostFlows::matters(const Path& path) const {
  return std::ranges::any_of(path.channels, [this](const Channel* channel) {
    return public_hops_.contains(channel->hop) || !network_.is_here(network_.links().end_of(channel->hop));
  });
}

void GhostFlows::announce(std::uint64_t number, const std::vector<Hop>& hops) {
  network_.outbox().post_to_all(pack_mail(FlowMail{{network_.outbox().share().worker, number}, hops}));
}

void GhostFlows::note_public(const std::vector<Hop>& hops) {
  std::size_t known = public_hops_.size();
  public_hops_.insert(hops.begin(), hops.end());
  while (std::exchange(known, public_hops_.size()) != public_hops_.size()) {
    std::erase_if(private_flows_, [this](const auto& flow) {
      if (!matters(*flow.second)) return false;
      const std::vector<Hop> own = flow.second->hops();
      announce(flow.first, own);
      public_hops_.insert(own.begin(), own.end());
      return true;
    });
  }
}

}  // namespace vgrid::flow
