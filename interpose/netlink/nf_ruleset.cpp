#include "interpose/netlink/nf_ruleset.h"

#include <netinet/in.h>
// After <netinet/in.h>, whose definitions it would otherwise repeat.
#include <linux/netfilter.h>
#include <linux/netfilter/nf_tables.h>

namespace vgrid::netlink {
namespace {

void count(NfCounter& counter, const PacketRun& packets) {
  counter.packets += packets.count;
  counter.bytes += packets.size.count;
}

NfStep run_rule(NfRule& rule, NfPacket& packet, const PacketRun& packets) {
  for (NfExpression& expression : rule.expressions) {
    if (expression.counter) count(*expression.counter, packets);
    if (NfStep step = expression.run(packet); step.code != NFT_CONTINUE) return step;
  }
  return {NFT_CONTINUE};
}

/// Ends in NF_ACCEPT, NF_DROP or NFT_RETURN.
NfStep run_chain(NfTable& table, NfChain& chain, NfPacket& packet, const PacketRun& packets) {
  for (NfRule& rule : chain.rules) {
    NfStep step = run_rule(rule, packet, packets);
    const int code = step.code;
    if (code == NFT_JUMP || code == NFT_GOTO)
      step = run_chain(table, *find_named(table.chains, step.chain), packet, packets);
    if (step.code == NF_ACCEPT || step.code == NF_DROP || code == NFT_GOTO || code == NFT_RETURN) return step;
  }
  return {NFT_RETURN};
}

}  // namespace

const NfSet::Element* NfSet::find(const std::string& key) const {
  auto after = elements.upper_bound({key, true});
  if (after == elements.begin()) return nullptr;
  const auto& [place, element] = *--after;
  return place.second && (place.first == key || (flags & NFT_SET_INTERVAL)) ? &element : nullptr;
}

// A packet must be accepted by each base chain on its way, in the order of their hooks and priorities. Among
// equals, the newest comes first.
PacketFilter::Verdict NfRuleset::judge(const PacketRun& packets, PacketFilter::Direction direction,
                                       Interface interface, TrackedState state) {
  const bool is_in = direction == PacketFilter::Direction::in;
  const int family = packets.first.is_v4() ? NFPROTO_IPV4 : NFPROTO_IPV6;
  std::map<std::tuple<std::uint32_t, std::int32_t, std::uint64_t>, std::pair<NfTable*, NfChain*>> on_the_way;
  for (NfTable& table : tables) {
    for (NfChain& chain : table.chains) {
      if (!chain.hook || (table.family != family && table.family != NFPROTO_INET)) continue;
      const auto [hook, priority] = *chain.hook;
      if (is_in ? hook < NF_INET_FORWARD : hook > NF_INET_FORWARD)
        on_the_way[{hook, priority, ~chain.handle}] = {&table, &chain};
    }
  }
  const std::string header = with_ip_header({static_cast<const IpHeader&>(packets.first)});
  NfPacket packet{.ip = packets.first, .header = header, .state = state};
  (is_in ? packet.in : packet.out) = interface;
  for (const auto& [order, place] : on_the_way) {
    const auto [table, chain] = place;
    packet.table = table;
    const NfStep step = run_chain(*table, *chain, packet, packets);
    if (step.code == NFT_RETURN) count(chain->counter, packets);
    if (step.code == NF_DROP || (step.code == NFT_RETURN && !chain->accepts)) return step.verdict;
  }
  return {};
}

}  // namespace vgrid::netlink
